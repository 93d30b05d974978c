// A tournament costs a round for each winner, and one warp is too few for a long row. Here a block streams
// its part of a row, once, past a pool of candidates, which radix select thins to about k whenever it fills.
// That lowers the cutoff, so ever fewer get in. The last block of a row does the same with all the blocks'
// winners, and sorts the k that remain.
#include "pool.cuh"

constexpr int FEW_THREADS = 256;

struct division {
    unsigned threads, capacity;
    unsigned full, thinned; // a pool with more entries than the first is thinned to at most the second
    unsigned parts, share;  // blocks on a row, and keys for each
};

template <typename Item> constexpr unsigned PER_LINE = LINE_BYTES / sizeof(Item);

// Leaves the k least of from[first, end) in the pool, among at most `most`. The items are keys, or entries
// already.
template <typename K, typename Item>
DEVICE void select_from(pool<K> &p, const selection<K> &s, division d, const Item *from, unsigned first,
                        unsigned end, unsigned most) {
    unsigned tile = blockDim.x * ITEMS<K>;
    Item items[ITEMS<K>];
    load_items<K>(items, from, first, end);
    p.cutoff = no_entry<K>();
    if (threadIdx.x == 0) *p.count = 0;
    __syncthreads();
#pragma unroll 1
    for (; first < end; first += tile) {
        entry<K> mine[ITEMS<K>];
#pragma unroll
        for (int n = 0; n < ITEMS<K>; n++) {
            if constexpr (sizeof(Item) == sizeof(K))
                mine[n] = entry_of(s.order, items[n], first + first_in_tile<K>() + n * WARP);
            else
                mine[n] = items[n];
        }
        load_items<K>(items, from, first + tile, end);
        unsigned ahead =
            first + (blockDim.x + threadIdx.x) * PER_LINE<Item>; // keeps memory busy while we thin
        if (threadIdx.x < tile / PER_LINE<Item> && ahead < end) prefetch(from + ahead);
        bool is_full = __syncthreads_or(offer(p, mine, distance_to<K>(end, first)) > d.full),
             is_last = first + tile >= end;
        if (is_full || is_last) thin_out(p, s.k, is_last ? most : d.thinned);
    }
}

template <typename K>
__global__ void __launch_bounds__(MOST_THREADS)
    topk_radix_select(selection<K> s, division d, entry<K> *winners, unsigned *counters) {
    extern __shared__ uint4 memory[];
    __shared__ unsigned count;
    pool<K> p = {(entry<K> *)memory, 0, &count, (unsigned *)((entry<K> *)memory + d.capacity)};
    unsigned row = blockIdx.x / d.parts, first = blockIdx.x % d.parts * d.share, k = s.k;
    unsigned end = min((int64_t)first + d.share, s.rows.length);
    const K *x = s.x + row * s.rows.pitch;
    if (first + threadIdx.x * PER_LINE<K> < end) prefetch(x + first + threadIdx.x * PER_LINE<K>);
    wait_for_earlier_kernels();

    select_from(p, s, d, x, first, end, d.parts > 1 ? k : d.thinned);
    if (d.parts > 1) {
        for (unsigned i = threadIdx.x; i < k; i += blockDim.x)
            winners[(int64_t)blockIdx.x * k + i] = i < count ? p.entries[i] : no_entry<K>();
        if (!is_last_block(&counters[row], d.parts)) return;
        select_from(p, s, d, winners + (int64_t)row * d.parts * k, 0, d.parts * k, d.thinned);
    }
    write_in_order(p, s, row, s.rows.length);
}

static int tile_of(const uw_job *job, int threads) {
    return threads * (uw_dtype_size(job->dtype) == 8 ? ITEMS<uint64_t> : ITEMS<uint32_t>);
}

// A pool must take a whole tile on top of 2k, or thinning would gain too little. 0 if this one cannot.
static unsigned capacity_of(const uw_job *job, int threads) {
    constexpr size_t SMALL_POOL_BYTES = 40 * 1024, OTHER_BYTES = 2048;
    size_t bytes =
        threads == FEW_THREADS ? SMALL_POOL_BYTES : job->gpu.shared_bytes - bin_bytes(threads) - OTHER_BYTES;
    int64_t capacity = bytes / entry_bytes(job), k = job->tensors[Y].shape[2];
    return capacity >= tile_of(job, threads) + 2 * k && most_to_rank(k, capacity) >= k ? capacity : 0;
}

// Rows are shared only to fill the GPU, and not so finely that the last block has more to do than the others.
static division division_of(const uw_job *job) {
    const int64_t *shape = job->tensors[X].shape;
    int64_t rows = shape[0] * shape[1], length = shape[2], k = job->tensors[Y].shape[2];
    bool small =
        rows > job->gpu.sms || length <= tile_of(job, FEW_THREADS) || !capacity_of(job, MOST_THREADS);
    unsigned threads = small && capacity_of(job, FEW_THREADS) ? FEW_THREADS : MOST_THREADS;
    int64_t capacity = capacity_of(job, threads), tile = tile_of(job, threads);
    int64_t parts =
        length <= tile ? 1 : max(min(job->gpu.sms / rows, (int64_t)sqrt((double)(length / k))), (int64_t)1);
    int64_t share = ceil_div(length, parts * threads) * threads;
    constexpr int WORTH_THINNING = 8; // times k
    return {.threads = threads,
            .capacity = (unsigned)capacity,
            .full = (unsigned)min(max(WORTH_THINNING * k, tile - 1), capacity - tile),
            .thinned = most_to_rank(k, capacity),
            .parts = (unsigned)ceil_div(length, share),
            .share = (unsigned)share};
}

static size_t scratch_bytes(const uw_job *job) {
    unsigned parts = division_of(job).parts;
    return parts > 1 ? parts * uw_count(&job->tensors[Y]) * entry_bytes(job) : 0;
}

template <typename K> static void run(const uw_job *job) {
    selection<K> s = selection_of<K>(job);
    division d = division_of(job);
    launch(job, topk_radix_select<K>,
           {s.rows.count * d.parts, d.threads, d.capacity * sizeof(entry<K>) + bin_bytes(d.threads)}, s, d,
           (entry<K> *)job->scratch, job->counters);
}

static const char *objection(const uw_job *job) {
    bool fits = capacity_of(job, MOST_THREADS) || capacity_of(job, FEW_THREADS);
    return fits ? too_long_for_entries(job) : "k is too large for shared memory";
}

RUNG(topk_radix_select) = {
    .name = "radix_select",
    .idea = "one read of the row, past a pool that histograms thin to the best k",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_ROWS},
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_KEY(run),
};
