// With a few queries, as when a model writes its answer, a tile of 128 is nearly all padding, and there are
// too few tiles to keep memory busy. So a warp has 16 queries and one part of their keys, and the parts are
// merged as the online softmax merges tiles: by their block if one holds them all, or else by a second
// kernel.
#include "device/reduce.cuh"
#include "skipping.cuh"

constexpr int ROWS = 16, BN = 32, OCTET = 8, MOST_WARPS = 8, MERGE_THREADS = 128;

struct partials {
    int parts, octets;
    float2 *peaks_and_sums; // [query][part]
    float *outputs;         // [query][octet][part][OCTET], not yet divided by the sum
};

static __host__ __device__ partials placed_at(partials p, void *memory, int64_t queries) {
    p.outputs = (float *)memory;
    p.peaks_and_sums = (float2 *)(p.outputs + queries * p.parts * p.octets * OCTET);
    return p;
}

DEVICE float *octet_of(const partials &p, int64_t row, int octet, int part) {
    return p.outputs + ((row * p.octets + octet) * p.parts + part) * OCTET;
}

template <int M>
DEVICE void write_part(const partials &p, int part, int64_t first_row, int count,
                       const float (&outputs)[M][4], const running_softmax &rows) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
        float sum = warp_reduce<plus>(rows.sum[half], 4);
        if (fragment_row(2 * half) >= count) continue;
        int64_t row = first_row + fragment_row(2 * half);
        if (threadIdx.x % 4 == 0) p.peaks_and_sums[row * p.parts + part] = {rows.peak[half], sum};
#pragma unroll
        for (int m = 0; m < M; m++)
            if (m < p.octets)
                ((float2 *)octet_of(p, row, m, part))[threadIdx.x % 4] = {outputs[m][2 * half],
                                                                          outputs[m][2 * half + 1]};
    }
}

// `lanes` neighbours share out the parts of one octet of a query's output. Spare lanes have nowhere `to`
// store.
template <typename T>
DEVICE void merge_octet(const partials &p, int64_t row, int octet, int lanes, T *to, float *lse) {
    int lane = threadIdx.x % lanes;
    const float2 *of_row = p.peaks_and_sums + row * p.parts;
    float peak = -FLT_MAX, sum = 0;
    for (int part = lane; part < p.parts; part += lanes) peak = fmaxf(peak, of_row[part].x);
    peak = warp_reduce<larger>(peak, lanes);
    floats<T> total = {};
    for (int part = lane; part < p.parts; part += lanes) {
        alignas(16) float outputs[OCTET];
        for (int i = 0; i < OCTET; i += 4)
            *(float4 *)&outputs[i] = *(const float4 *)(octet_of(p, row, octet, part) + i);
        float shrink = fast_exp2((of_row[part].x - peak) * LOG2_E);
        sum += shrink * of_row[part].y;
        for (int i = 0; i < OCTET; i++) total.at[i] += shrink * outputs[i];
    }
    sum = warp_reduce<plus>(sum, lanes);
    float normaliser = sum == 0 ? 0 : fast_reciprocal(sum);
    for (float &output : total.at) output = warp_reduce<plus>(output, lanes) * normaliser;
    if (lane > 0 || !to) return;
    store_chunk(to + OCTET * octet, pack(total));
    if (lse && octet == 0) lse[row] = peak + __logf(sum);
}

// Without memory for the parts, a block has a warp for each. With it, a block is one warp.
template <typename T, int D>
__global__ void __launch_bounds__(MOST_WARPS *WARP, 1)
    attention_parts(const __grid_constant__ attention a, const __grid_constant__ operands<T> x, partials p) {
    extern __shared__ __align__(128) char memory[];
    uint32_t queries = shared_address(memory) + threadIdx.x / WARP * TILE_BYTES<ROWS + 2 * BN, D>,
             keys = queries + TILE_BYTES<ROWS, D>, values = keys + TILE_BYTES<BN, D>;
    if (a.offsets.data) wait_for_earlier_kernels();
    check_offsets(a);
    unsigned tiles = p.outputs ? gridDim.x / p.parts : gridDim.x,
             part = blockIdx.x / tiles + threadIdx.x / WARP;
    query_tile t = query_tile_of(a, ROWS, blockIdx.x % tiles);
    if (t.rows <= 0) return;
    head_matrices<T> m = matrices_of(a, x, t.s, t.head);
    span band = tiles_of(keys_in_band(a, t.s, {t.queries.first, t.queries.first + t.rows - 1}), BN);
    auto start_of_part = [&](int64_t n) {
        return int(band.first + (band.last + 1 - band.first) * n / p.parts) * BN;
    };
    int start = start_of_part(part), end = start_of_part(part + 1);
    if (int key = start + threadIdx.x % WARP; key < min(end, t.s.keys) && min(a.size, a.value_size) >= 8) {
        prefetch_run(m.k + key * x.k.row_stride, a.size / 8 * sizeof(chunk));
        prefetch_run(m.v + key * x.v.row_stride, a.value_size / 8 * sizeof(chunk));
    }
    wait_for_earlier_kernels();
    auto request = [&](uint32_t tile, const T *matrix, int64_t pitch, int width, key_tile of) {
        if (of.seen != NONE)
            request_tile<BN, D, WARP, true>(tile, matrix + of.first * pitch, pitch, t.s.keys - of.first,
                                            width);
        copies_commit();
    };
    auto wait_for_older_tile = [] {
        copies_wait<1>();
        __syncwarp();
    };
    float outputs[1][D / 8][4] = {};
    running_softmax rows;

    key_tile next = next_tile<BN>(a, true, t, start, end);
    if (next.seen != NONE)
        request_tile<ROWS, D, WARP>(queries, m.q + t.queries.first * x.q.row_stride, x.q.row_stride, t.rows,
                                    a.size);
    request(keys, m.k, x.k.row_stride, a.size, next);
    request(values, m.v, x.v.row_stride, a.value_size, next);
    while (next.seen != NONE) {
        key_tile now = next;
        next = next_tile<BN>(a, true, t, now.first + BN, end);
        float scores[1][BN / 8][4] = {};
        wait_for_older_tile();
        add_scores<T, D>(
            scores, [&](int, int column) { return square_at<D>(queries, 0, column); }, keys);
        __syncwarp();
        request(keys, m.k, x.k.row_stride, a.size, next);
        scale_rows(outputs[0], weigh<T>(scores[0], rows, a, true, t, t.queries.first, now.first, now.seen));
        wait_for_older_tile();
        add_values<T, D>(outputs, scores, values);
        __syncwarp();
        request(values, m.v, x.v.row_stride, a.value_size, next);
    }
    if (p.outputs)
        return write_part(p, part, lse_index(a, t.s, t.head, t.queries.first), t.rows, outputs[0], rows);

    __syncthreads();
    p = placed_at(p, memory, ROWS);
    write_part(p, part, 0, t.rows, outputs[0], rows);
    __syncthreads();
    for (int first = 0, count = t.rows * p.octets; first < count; first += blockDim.x) {
        int number = first + threadIdx.x, row = min(number, count - 1) / p.octets;
        merge_octet(p, row, number % p.octets, 1,
                    number < count ? m.o + (t.queries.first + row) * x.o.row_stride : nullptr,
                    m.lse ? m.lse + t.queries.first : nullptr);
    }
}

template <typename T>
__global__ void attention_merge(const __grid_constant__ attention a, operands<T> x, partials p, int lanes) {
    wait_for_earlier_kernels();
    int64_t octets = (int64_t)a.batch * a.heads * a.queries * p.octets, number = thread_in_grid() / lanes;
    int64_t row = min(number, octets - 1) / p.octets, head = row / a.queries;
    T *to = row_of(x.o, head / a.heads, head % a.heads, row % a.queries);
    merge_octet(p, row, number % p.octets, lanes, number < octets ? to : nullptr, x.lse);
}

// A lone query that the band hides nothing from can fill a tile with the other heads that share its keys.
// The mask's stride between heads then becomes one between rows, which add_mask holds in 32 bits.
static bool has_heads_for_queries(const attention &a) {
    return a.queries == 1 && a.behind >= a.keys && (!a.top_left || a.ahead >= a.keys) && !a.offsets.data &&
           !a.block_mask.data && a.pattern == UW_PATTERN_ALL &&
           llabs(a.mask.strides[HEAD_AXIS]) <= LONGEST_SEQUENCE;
}

static attention with_heads_as_queries(attention a) {
    a.mask.strides[ROW_AXIS] = a.mask.strides[HEAD_AXIS], a.mask.strides[HEAD_AXIS] *= a.group;
    a.queries = a.group, a.heads = a.kv_heads, a.group = 1;
    a.behind = a.ahead = LONGEST_SEQUENCE;
    return a;
}

template <typename T> static void take_heads_as_rows(head_rows<T> &of, int group) {
    of.row_stride = of.head_stride, of.head_stride *= group;
}

struct plan {
    int size; // to which heads are padded
    int parts;
    bool share_a_block;
};

// Enough parts to fill the GPU once, if each still has a few tiles. A block with an SM to itself may give
// each warp just one.
static plan plan_of(const uw_job *job) {
    constexpr int WARPS_PER_SM = 8, FEWEST_KEYS = 2 * BN;
    constexpr int RESIDENT_WARPS = 10; // on an SM, as far as registers go
    attention a = attention_of(job, &job->tensors[Q]);
    if (has_heads_for_queries(a)) a = with_heads_as_queries(a);
    int size = max(power_of_two_for(widest_head(job), LARGEST_HEAD), 64), sms = job->gpu.sms;
    int64_t tiles = count_query_tiles(a, ROWS), most = max(a.keys / FEWEST_KEYS, 1);
    int64_t fit = min(job->gpu.shared_bytes / (TILE_BYTES<ROWS + 2 * BN, 1> * size), (size_t)RESIDENT_WARPS);
    int64_t per_sm = ceil_div(tiles, sms);
    int apart = min(WARPS_PER_SM * sms / tiles, most), together = min(fit / per_sm, (int64_t)MOST_WARPS);
    // An SM with more than its share of blocks falls behind, and small blocks are shared out more evenly.
    bool is_even = 8 * tiles >= 7 * per_sm * sms;
    if (!is_even && apart > 1 && most > together) return {size, apart, false};
    if (per_sm == 1) most = max(ceil_div(a.keys, BN), (int64_t)1);
    return {size, (int)min((int64_t)max(together, 1), most), true};
}

static int64_t count_queries(const attention &a) { return (int64_t)a.batch * a.heads * a.queries; }

static size_t scratch_bytes(const uw_job *job) {
    attention a = attention_of(job, &job->tensors[Q]);
    plan chosen = plan_of(job);
    size_t per_part = ceil_div(a.value_size, OCTET) * OCTET * sizeof(float) + sizeof(float2);
    return chosen.share_a_block ? 0 : count_queries(a) * chosen.parts * per_part;
}

template <typename T> static void run(const uw_job *job) {
    attention a = attention_of(job, &job->tensors[Q]);
    operands<T> x = operands_of<T>(job);
    if (has_heads_for_queries(a)) {
        take_heads_as_rows(x.q, a.group), take_heads_as_rows(x.o, a.group);
        a = with_heads_as_queries(a);
    }
    auto [size, parts, share_a_block] = plan_of(job);
    auto kernel = size == 64    ? attention_parts<T, 64>
                  : size == 128 ? attention_parts<T, 128>
                                : attention_parts<T, 256>;
    partials p = {parts, (int)ceil_div(a.value_size, OCTET)};
    int64_t tiles = count_query_tiles(a, ROWS);
    size_t per_warp = TILE_BYTES<ROWS + 2 * BN, 1> * size;
    if (share_a_block) return launch(job, kernel, {tiles, parts * WARP, parts * per_warp}, a, x, p);
    p = placed_at(p, job->scratch, count_queries(a));
    launch(job, kernel, {tiles * parts, WARP, per_warp}, a, x, p);
    int lanes = power_of_two_for(parts, WARP);
    int64_t threads = count_queries(a) * p.octets * lanes;
    launch(job, attention_merge<T>, {ceil_div(threads, MERGE_THREADS), MERGE_THREADS}, a, x, p, lanes);
}

static const char *objection(const uw_job *job) {
    return job->tensors[Q].shape[ROW_AXIS] > 4 * ROWS ? "it takes up to 64 queries" : nullptr;
}

RUNG(attention_split) = {
    .name = "split",
    .idea = "for a few queries: warps share out the keys, and their parts are merged",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = TILE_BYTES<ROWS + 2 * BN, LARGEST_HEAD>,
    .layouts = ATTENTION_LAYOUTS,
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_HALF(run),
};
