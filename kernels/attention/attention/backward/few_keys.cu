// A query with few keys has large weights, and so the largest gradients. Two roundings then show that
// elsewhere drown among many terms: that of ds, and that of the output from which delta is found. Here a warp
// follows 16 such rows to their ends, so it can sum delta from p and dp, and it multiplies ds in two 16-bit
// parts.
#include "on_mma.cuh"

DEVICE span hull(span a, span b) { return {min(a.first, b.first), max(a.last, b.last)}; }

DEVICE few_key_run joined(few_key_run a, few_key_run b) { return {a.rows | b.rows, hull(a.keys, b.keys)}; }

constexpr span NO_KEYS = {INT32_MAX, -1};

// A warp counts the keys of one query, until it has found too many.
template <typename T>
static __global__ void __launch_bounds__(RUN *WARP)
    find_few_keys(const __grid_constant__ attention a, few_key_table table) {
    __shared__ few_key_run found[RUN];
    int head = blockIdx.x / table.per_head % table.heads, lane = threadIdx.x % WARP, row = threadIdx.x / WARP;
    int query = blockIdx.x % table.per_head * RUN + row, count = 0;
    sequence s = sequence_of(a, blockIdx.x / table.per_head / table.heads);
    span band = keys_in_band(a, s, {query, query}), seen = NO_KEYS;
    wait_for_earlier_kernels();
    for (int key = band.first & -WARP; query < s.queries && key <= band.last && count <= FEW_KEYS;
         key += WARP) {
        if (mask_covers(a, s, head, {query, query}, {key, key}) == NONE) continue;
        unsigned shown =
            __ballot_sync(ALL_LANES, masked_score<T>(a, s, head, query, key + lane, 0) > (int)FAINT);
        if (shown) seen = hull(seen, {key + __ffs(shown) - 1, key + WARP - 1 - (int)__clz(shown)});
        count += __popc(shown);
    }
    if (lane == 0)
        found[row] = count > 0 && count <= FEW_KEYS ? few_key_run{1U << row, seen} : few_key_run{0, NO_KEYS};
    __syncthreads();
    if (threadIdx.x > 0) return;
    few_key_run all = found[0];
    for (int i = 1; i < RUN; i++) all = joined(all, found[i]);
    table.runs[blockIdx.x] = all;
}

void uw_find_few_keys(const uw_job *job, const attention &a) {
    few_key_table table = gradients_of<uint16_t>(job).few_keys;
    launch(job, job->dtype == UW_F16 ? find_few_keys<f16> : find_few_keys<bf16>,
           {count_runs(table), RUN * WARP}, a, table);
}

// A block takes a run at a time. A warp has 16 of its rows, and COLUMNS of their dq.
constexpr int TILES = FEW_KEYS / 8, COLUMNS = 64, BANDS = RUN / 16;
template <int D> constexpr int THREADS = BANDS *D / COLUMNS *WARP;
static_assert(RUN == FEW_KEYS, "first_rows are one run, and all four tiles have one size");

// A lane's shares of the sums along one row.
struct row_sums {
    float p, ds, magnitude; // the last is of dp
};

// The ds of a row add up to zero, so what they do add up to is the error of delta. That does not hold if o
// and lse cover more keys than this call has, as when a sequence is shared among GPUs.
DEVICE bool find_correction(float &correction, row_sums shares) {
    float weight = row_total(shares.p), magnitude = row_total(shares.magnitude);
    float error = row_total(shares.ds) * fast_reciprocal(weight);
    bool agrees = fabsf(weight - 1) <= WEIGHTS_AGREE && fabsf(error) <= DELTAS_AGREE * magnitude;
    correction = agrees ? error : 0;
    return agrees;
}

// Turns a warp's masked scores into p. Where that is hidden, dp may have been anything.
DEVICE void weigh_scores(float (&p)[TILES][4], float (&dp)[TILES][4], const float (&lse)[2]) {
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) {
        float &score = p[i / 4][i % 4];
        bool hidden = score == -INFINITY || lse[i % 4 / 2] == -INFINITY;
        score = hidden ? 0 : fast_exp2((score - lse[i % 4 / 2]) * LOG2_E);
        if (hidden) dp[i / 4][i % 4] = 0;
    }
}

// dq is linear in delta. So one pass is enough: it sums dq with the delta that it was given, and beside it
// p k, which is what a correction to delta takes off.
//
// find_totals has waited for the inputs and the table, so only the totals need this kernel's own wait.
template <typename T, int D, bool HAS_MASK>
DEVICE void block_refine(const attention &a, const gradients<T> &g, const float *lse, query_totals *totals,
                         const sequence &s, int head, span rows, few_key_run run) {
    constexpr int BYTES = TILE_BYTES<RUN, D>;
    extern __shared__ __align__(128) char memory[];
    uint32_t q = shared_address(memory), d_o = q + BYTES, k = d_o + BYTES, v = k + BYTES;
    rows.last = min(rows.last, s.queries - 1);
    if (rows.last < rows.first || !run.rows) return;

    int warp = threadIdx.x / WARP, band = warp % BANDS * 16, column = warp / BANDS * COLUMNS;
    int query = rows.first + band;
    request_pair<RUN, D, THREADS<D>>(q, a, g.of[QUERIES], s, QUERIES, head, rows.first);
    auto index_of = [&](int half) {
        return lse_index(a, s, head, min(query + fragment_row(2 * half), rows.last));
    };
    float row_lse[2] = {lse[index_of(0)], lse[index_of(1)]}, delta[2] = {};
    float dq[1][COLUMNS / 8][4] = {}, mean_key[1][COLUMNS / 8][4] = {};
    row_sums sums[2] = {};
    for (int key = run.keys.first & -FEW_KEYS; key <= run.keys.last; key += FEW_KEYS) {
        if (HAS_MASK && mask_covers(a, s, head, rows, {key, key}) == NONE) continue;
        request_pair<FEW_KEYS, D, THREADS<D>>(k, a, g.of[KEYS], s, KEYS, head / a.group, key);
        copies_wait<0>();
        __syncthreads();
        float p[1][TILES][4] = {}, ds[1][TILES][4] = {};
        add_scores<T, D>(
            p, [=](int, int at) { return square_at<D>(q, band, at); }, k);
        add_scores<T, D>(
            ds, [=](int, int at) { return square_at<D>(d_o, band, at); }, v);
        scale_rows(p[0], {a.scale, a.scale});
        if (HAS_MASK) apply_mask<T>(p[0], a, s, head, query, key);
        hide_invisible(p[0], a, s, head, query, key);
        hide_outside_band(p[0], a, s, query, key);
        weigh_scores(p[0], ds[0], row_lse);
        add_values<T, D>(mean_key, p, k, column);

        wait_for_earlier_kernels();
        delta[0] = totals[index_of(0)].delta, delta[1] = totals[index_of(1)].delta;
#pragma unroll
        for (int i = 0; i < 4 * TILES; i++) {
            int half = i % 4 / 2;
            float weight = p[0][i / 4][i % 4], dp = ds[0][i / 4][i % 4];
            sums[half].ds += ds[0][i / 4][i % 4] = weight * (dp - delta[half]);
            sums[half].p += weight, sums[half].magnitude += fabsf(dp);
        }
        add_values<T, D>(dq, ds, k, column);
        keep_remainders<T>(ds[0]);
        add_values<T, D>(dq, ds, k, column);
        __syncthreads();
    }

#pragma unroll
    for (int half = 0; half < 2; half++) {
        float correction;
        bool agrees = find_correction(correction, sums[half]);
        int row = band + fragment_row(2 * half);
        // Keys that a mask only made faint were not all visited, and if they matter the weights fall short.
        if (rows.first + row > rows.last || !(run.rows >> row & 1) || (HAS_MASK && !agrees)) continue;
        if (column + fragment_column(0, 0) == 0) totals[index_of(half)].delta = delta[half] + correction;
        T *to = row_in(g.of[QUERIES].gradient, s, QUERIES, head, rows.first + row);
#pragma unroll
        for (int tile = 0; tile < COLUMNS / 8; tile++) {
            auto corrected = [&](int i) {
                return a.scale * (dq[0][tile][i] - correction * mean_key[0][tile][i]);
            };
            int at = column + fragment_column(tile, 0);
            if (at < a.size)
                *(uint32_t *)&to[at] = pack_pair<T>(corrected(2 * half), corrected(2 * half + 1));
        }
    }
}

// Under a mask most runs need nothing, so the `sharers` of a head each look at many.
template <typename T, int D, bool HAS_MASK>
static __global__ void __launch_bounds__(THREADS<D>, 1)
    refine_few_keys(const __grid_constant__ attention a, const __grid_constant__ gradients<T> g,
                    const float *lse, query_totals *totals, unsigned sharers) {
    sequence s = sequence_of(a, blockIdx.x / sharers / a.heads);
    int head = blockIdx.x / sharers % a.heads;
    if constexpr (HAS_MASK) {
        for (int first = blockIdx.x % sharers * RUN; first < a.queries; first += sharers * RUN)
            block_refine<T, D, true>(a, g, lse, totals, s, head, {first, first + RUN - 1},
                                     run_at(g.few_keys, s.batch, head, first));
    } else {
        block_refine<T, D, false>(a, g, lse, totals, s, head, first_rows(a, s), {~0U, {0, 0}});
    }
    wait_for_earlier_kernels();
}

template <typename T, int D> static void refine_padded_to(const uw_job *job, const attention &a) {
    constexpr int BLOCKS_PER_SM = 8;
    gradients<T> g = gradients_of<T>(job);
    int64_t heads = (int64_t)a.sequences * a.heads;
    int sharers =
        a.mask.data ? min((int)ceil_div(BLOCKS_PER_SM * job->gpu.sms, heads), g.few_keys.per_head) : 1;
    launch(job, a.mask.data ? refine_few_keys<T, D, true> : refine_few_keys<T, D, false>,
           {heads * sharers, THREADS<D>, 4 * TILE_BYTES<RUN, D>}, a, g, data<float>(job, LSE),
           (query_totals *)job->scratch, sharers);
}

template <typename T> static void refine(const uw_job *job, const attention &a) {
    int size = padded_size(a);
    (size == 64    ? refine_padded_to<T, 64>
     : size == 128 ? refine_padded_to<T, 128>
                   : refine_padded_to<T, 256>)(job, a);
}

void uw_refine_few_keys(const uw_job *job, const side_input &summary) {
    attention a = attention_of(job, &job->tensors[Q]);
    a.summary = summary;
    if ((a.mask.data || a.ahead < FEW_KEYS) && uw_has_elements(&job->tensors[Q]))
        (job->dtype == UW_F16 ? refine<f16> : refine<bf16>)(job, a);
}
