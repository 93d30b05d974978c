// The pool makes an entry of every key, and stops for a barrier after each tile. Here the long read does
// almost nothing: it cuts a row into groups of neighbours and notes each group's best key, its champion. The
// k best keys must lie in the k groups with the best champions. A second kernel, with a block for each row,
// selects those groups and passes only them through the pool.
#include "device/chunk.cuh"
#include "pool.cuh"

constexpr int READERS = 128, CHUNKS = 4; // threads of the first kernel, and the chunks of each

constexpr int FEWEST_THREADS = FEW_ENTRIES; // of the second kernel

// What a thread of the second kernel takes at once.
static __host__ __device__ constexpr int champions_held(int key_bytes) { return key_bytes == 4 ? 16 : 8; }
static __host__ __device__ constexpr int keys_held(int key_bytes) { return key_bytes == 8 ? 4 : 8; }

struct grouping {
    int bits; // of a group's size
    unsigned groups,
        ranked;     // in a row. Those that fill whole chunks have champions, and the rest are always chosen
    unsigned spare; // champions that may be chosen beyond k
    unsigned threads, capacity, thinned;
};

// The chunk at x[first]. What lies past the row's end has a last key and a later position, so it never wins.
template <typename K> DEVICE chunk load_keys(const selection<K> &s, const K *x, unsigned first) {
    unsigned length = s.rows.length;
    if (phase_of(x) == 0 && first + PER_CHUNK<K> <= length) return *(const chunk *)(x + first);
    chunk_of<K> keys = {};
#pragma unroll
    for (int i = 0; i < PER_CHUNK<K>; i++) keys.at[i] = first + i < length ? x[first + i] : s.order.last;
    return keys.whole;
}

template <typename K>
__global__ void __launch_bounds__(READERS)
    find_champions(selection<K> s, grouping g, K *champions, unsigned tiles) {
    constexpr unsigned STEP = READERS * PER_CHUNK<K>, PER_LINE = LINE_BYTES / sizeof(K);
    int64_t row = blockIdx.x / tiles;
    unsigned start = blockIdx.x % tiles * CHUNKS * STEP, first = start + threadIdx.x * PER_CHUNK<K>;
    const K *x = s.x + row * s.rows.pitch;
    if (unsigned line = threadIdx.x * PER_LINE; line < CHUNKS * STEP && start + line < s.rows.length)
        prefetch(x + start + line);
    wait_for_earlier_kernels();

    chunk_of<K> keys[CHUNKS];
#pragma unroll
    for (int n = 0; n < CHUNKS; n++) keys[n].whole = load_keys(s, x, first + n * STEP);
    key_word<K> best[CHUNKS];
#pragma unroll
    for (int n = 0; n < CHUNKS; n++) {
        best[n] = ~key_word<K>(0);
#pragma unroll
        for (K key : keys[n].at) best[n] = min(best[n], (key_word<K>)ordered(s.order, key));
    }
    unsigned lanes = (1 << g.bits) / PER_CHUNK<K>;
#pragma unroll 1
    for (unsigned distance = 1; distance < lanes; distance *= 2)
#pragma unroll
        for (key_word<K> &mine : best) mine = min(mine, warp_exchange(mine, distance));
    if (threadIdx.x & (lanes - 1)) return;
    champions += row * g.ranked;
#pragma unroll
    for (int n = 0; n < CHUNKS; n++)
        if (unsigned group = (first + n * STEP) >> g.bits; group < g.ranked) champions[group] = best[n];
}

// The groups that a block will read again.
struct shortlist {
    unsigned *groups, *count;
};

// Adds to the list, and returns a cutoff for the pool. A champion's entry has its group's number, which
// breaks ties as its position would.
template <typename K>
DEVICE entry<K> choose_groups(shortlist chosen, unsigned *bins, const K *champions, const K *x, grouping g,
                              unsigned k) {
    constexpr int N = PER_CHUNK<K>, HELD = champions_held(sizeof(K)) / N;
    auto group_of = [](int n, int i) { return (n * blockDim.x + threadIdx.x) * N + i; };
    chunk_of<K> mine[HELD];
#pragma unroll
    for (int n = 0; n < HELD; n++)
        mine[n].whole = group_of(n, 0) < g.ranked ? *(const chunk *)(champions + group_of(n, 0)) : chunk{};
    auto each = [&](auto visit) {
#pragma unroll
        for (int n = 0; n < HELD; n++) {
            if (group_of(n, 0) >= g.ranked) continue;
#pragma unroll
            for (int i = 0; i < N; i++) visit((entry<K>)mine[n].at[i] << POSITION_BITS | group_of(n, i));
        }
    };
    entry<K> cutoff = cutoff_for<K>(each, bins, k, g.spare);

    unsigned flags = 0, bit = 1;
    each([&](entry<K> e) { flags |= e < cutoff ? bit : 0, bit *= 2; });
    unsigned *next = chosen.groups + (flags ? atomicAdd(chosen.count, __popc(flags)) : 0);
    for (; flags; flags &= flags - 1) {
        unsigned held = __ffs(flags) - 1, group = *next++ = group_of(held / N, held % N);
        prefetch(x + (group << g.bits));
    }
    __syncthreads();
    return cutoff - position_of(cutoff) + (min(position_of(cutoff), g.ranked) << g.bits);
}

template <typename K>
__global__ void __launch_bounds__(MOST_THREADS, 1)
    select_from_groups(selection<K> s, grouping g, const K *champions) {
    constexpr int N = PER_CHUNK<K>, HELD = keys_held(sizeof(K));
    extern __shared__ uint4 memory[];
    __shared__ unsigned in_pool, in_list;
    pool<K> p = {(entry<K> *)memory, 0, &in_pool, (unsigned *)((entry<K> *)memory + g.capacity)};
    shortlist chosen = {p.bins + blockDim.x * BINS_PER_THREAD, &in_list};
    int64_t row = blockIdx.x;
    const K *x = s.x + row * s.rows.pitch;
    if (threadIdx.x == 0) in_pool = 0, in_list = g.groups - g.ranked;
    if (threadIdx.x < g.groups - g.ranked) chosen.groups[threadIdx.x] = g.ranked + threadIdx.x;
    wait_for_earlier_kernels();
    p.cutoff = choose_groups(chosen, p.bins, champions + row * g.ranked, x, g, s.k);

    unsigned end = in_list << g.bits, tile = blockDim.x * HELD;
#pragma unroll 1
    for (unsigned first = 0; first < end; first += tile) {
        unsigned filled = 0, i = first + threadIdx.x * HELD;
        if (first + threadIdx.x / WARP * WARP * HELD < end) {
            unsigned position =
                i < end ? (chosen.groups[i >> g.bits] << g.bits) + (i & ((1U << g.bits) - 1)) : 0;
            chunk_of<K> keys[HELD / N];
            entry<K> mine[HELD];
#pragma unroll
            for (int n = 0; n < HELD / N; n++) keys[n].whole = load_keys(s, x, position + n * N);
#pragma unroll
            for (int n = 0; n < HELD; n++) mine[n] = entry_of(s.order, keys[n / N].at[n % N], position + n);
            filled = offer_if(p, mine, [&](unsigned) { return i < end; });
        }
        if (__syncthreads_or(filled > g.capacity - tile) || first + tile >= end) thin_out(p, s.k, g.thinned);
    }
    write_in_order(p, s, row, g.groups << g.bits);
}

// The second kernel reads length / size champions and k * size keys, so the size is near the root of their
// ratio. It is a sector at least, and at most what a warp reads at once.
static grouping grouping_of(const uw_job *job) {
    constexpr int SECTOR_BYTES = 32;
    const int64_t *shape = job->tensors[X].shape;
    int64_t length = shape[2], k = job->tensors[Y].shape[2], key_bytes = uw_dtype_size(job->dtype);
    int64_t size = SECTOR_BYTES / key_bytes, largest = WARP * sizeof(chunk) / key_bytes;
    while (size < largest &&
           (2 * size * size * k < length || length > size * MOST_THREADS * champions_held(key_bytes)))
        size *= 2;
    int64_t groups = ceil_div(length, size);
    int64_t spare = k / 8 + 8, needed = ceil_div(max(groups, k * size), keys_held(key_bytes));
    int threads = max(power_of_two_for(needed, MOST_THREADS), FEWEST_THREADS);
    int64_t capacity = threads * keys_held(key_bytes) + 3 * k;
    return {.bits = __builtin_ctz(size),
            .groups = (unsigned)groups,
            .ranked = (unsigned)(groups - groups % (sizeof(chunk) / key_bytes)),
            .spare = (unsigned)spare,
            .threads = (unsigned)threads,
            .capacity = (unsigned)capacity,
            .thinned = most_to_rank(k, capacity)};
}

static size_t shared_bytes_of(const uw_job *job, grouping g) {
    size_t listed = job->tensors[Y].shape[2] + g.spare + g.groups - g.ranked;
    return g.capacity * entry_bytes(job) + bin_bytes(g.threads) + listed * sizeof(unsigned);
}

static const char *objection(const uw_job *job) {
    constexpr size_t OTHER_BYTES = 2048;
    if (const char *why = too_long_for_entries(job)) return why;
    if (job->tensors[Y].shape[2] == 0) return "there is nothing to select";
    grouping g = grouping_of(job);
    if (g.ranked <= 2 * job->tensors[Y].shape[2] + g.spare) return "too many of the groups would be chosen";
    if (g.ranked > g.threads * champions_held(uw_dtype_size(job->dtype)))
        return "a block cannot hold a row's champions";
    return shared_bytes_of(job, g) + OTHER_BYTES <= job->gpu.shared_bytes
               ? nullptr
               : "k is too large for shared memory";
}

static size_t scratch_bytes(const uw_job *job) {
    return uw_rows_of(&job->tensors[X]).count * grouping_of(job).ranked * uw_dtype_size(job->dtype);
}

template <typename K> static void run(const uw_job *job) {
    selection<K> s = selection_of<K>(job);
    grouping g = grouping_of(job);
    int64_t tiles = ceil_div(s.rows.length, READERS * CHUNKS * PER_CHUNK<K>);
    launch(job, find_champions<K>, {s.rows.count * tiles, READERS}, s, g, (K *)job->scratch, tiles);
    launch(job, select_from_groups<K>, {s.rows.count, g.threads, shared_bytes_of(job, g)}, s, g,
           (K *)job->scratch);
}

RUNG(topk_champions) = {
    .name = "champions",
    .idea = "note each group's best, and look again only at the k best groups",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_ROWS},
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_KEY(run),
};
