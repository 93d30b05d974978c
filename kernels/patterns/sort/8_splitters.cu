// One row of some ten thousands of keys keeps a single cluster busy, for pass after pass, while most SMs have
// nothing to do. A sample sort uses them all, and exchanges the keys only once. Every block of the first
// kernel sorts the same sample, takes evenly spaced splitters from it, and groups its own tile by the buckets
// between them. Each block of the second gathers one bucket from all tiles, and sorts it.
//
// The splitters are entries, so even equal keys are shared out evenly, and no step has to be stable.
#include "device/order/cutoff.cuh"
#include "device/order/ranking.cuh"
#include "sort.cuh"

constexpr int TILE = 1024; // also the size of the sample, and of the first kernel's blocks
constexpr int MOST_BUCKETS = 128, USUAL_BUCKET = 512, MOST_TILES = 256, GATHERERS = 512;

struct dealing {
    uint16_t *members; // [row, tile, TILE]: places in the tile, grouped by bucket
    uint16_t *starts;  // [row, bucket, tile]: where in those each bucket starts. One more bucket has the ends
    unsigned tiles, buckets, capacity;
};

// One from each stretch of the row, at a place that does not fall in step with periodic keys.
DEVICE unsigned sampled_position(unsigned length) {
    constexpr unsigned GOLDEN = 0x9e3779b9;
    return threadIdx.x * length / TILE + __umulhi(threadIdx.x * GOLDEN, length / TILE);
}

template <typename K> __global__ void __launch_bounds__(TILE, 1) deal_tiles(pass<K> p, dealing d) {
    __shared__ entry<K> sample[bytes_to_rank(TILE, sizeof(entry<K>)) / sizeof(entry<K>)],
        splitters[MOST_BUCKETS];
    __shared__ uint2 coarse[TILE];
    __shared__ unsigned counts[MOST_BUCKETS + 1];
    __builtin_assume(blockDim.x == TILE && threadIdx.x < TILE); // the loops over the sample then vanish
    unsigned row = blockIdx.x / d.tiles, tile = blockIdx.x % d.tiles, length = p.length;
    unsigned position = tile * TILE + threadIdx.x, sampled = sampled_position(length);
    const K *x = p.from.keys + row * p.length;
    if (position < length && threadIdx.x % (LINE_BYTES / sizeof(K)) == 0) prefetch(x + position);
    if (threadIdx.x <= MOST_BUCKETS) counts[threadIdx.x] = 0;
    wait_for_earlier_kernels();
    K key = x[min(position, length - 1)];
    sample[threadIdx.x] = entry_of(p.order, x[sampled], sampled);
    __syncthreads();
    int spacing_bits = __ffs(TILE) - __ffs(d.buckets);
    rank_entries<K>(sample, TILE, length, (unsigned *)coarse, [&](unsigned rank, entry<K> e) {
        if (rank >> spacing_bits << spacing_bits == rank) splitters[rank >> spacing_bits] = e;
    });
    __syncthreads();

    entry<K> mine = entry_of(p.order, key, position);
    unsigned bucket = 0;
    for (unsigned step = d.buckets / 2; step > 0; step /= 2)
        bucket += splitters[bucket + step] <= mine ? step : 0;
    unsigned in_bucket = position < length ? atomicAdd(&counts[bucket], 1) : 0;
    __syncthreads();
    unsigned before = block_prefix_sum(threadIdx.x < d.buckets ? counts[threadIdx.x] : 0).before;
    if (threadIdx.x <= d.buckets) {
        counts[threadIdx.x] = before;
        d.starts[((int64_t)row * (d.buckets + 1) + threadIdx.x) * d.tiles + tile] = before;
    }
    __syncthreads();
    if (position < length) d.members[(int64_t)blockIdx.x * TILE + counts[bucket] + in_bucket] = threadIdx.x;
}

// A bucket is a piece of each tile.
struct pieces {
    unsigned firsts[MOST_TILES];  // where each starts in the bucket
    uint16_t sources[MOST_TILES]; // and among its tile's members
};

// Returns how many keys the row has in lower buckets, and in this one.
DEVICE prefix<unsigned> find_pieces(pieces &found, const uint16_t *starts, unsigned tiles) {
    bool has_tile = threadIdx.x < tiles;
    unsigned start = has_tile ? starts[threadIdx.x] : 0, end = has_tile ? starts[tiles + threadIdx.x] : 0;
    prefix<uint64_t> sums = block_prefix_sum((uint64_t)start << 32 | (end - start));
    if (threadIdx.x < MOST_TILES) found.firsts[threadIdx.x] = sums.before, found.sources[threadIdx.x] = start;
    __syncthreads();
    return {unsigned(sums.total >> 32), (unsigned)sums.total};
}

DEVICE unsigned position_of_member(const pieces &bucket, const uint16_t *members, unsigned i) {
    unsigned tile = 0;
#pragma unroll
    for (unsigned step = MOST_TILES / 2; step > 0; step /= 2)
        tile += bucket.firsts[tile + step] <= i ? step : 0;
    return tile * TILE + members[tile * TILE + bucket.sources[tile] + i - bucket.firsts[tile]];
}

// For a bucket that the sample misjudged: takes as many of the entries from `low` on as fit, least first, and
// moves `low` past them. `left` is how many there are. Returns how many it took.
template <typename K, typename Fetch>
DEVICE unsigned take_least(entry<K> *entries, unsigned *bins, unsigned capacity, Fetch fetch, unsigned count,
                           unsigned left, entry<K> &low) {
    __shared__ unsigned taken;
    auto each = [&](auto visit) {
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < count; i += GATHERERS)
            if (entry<K> e = fetch(i); e >= low) visit(e);
    };
    __syncthreads();
    if (threadIdx.x == 0) taken = 0;
    __syncthreads();
    entry<K> high = left > capacity ? cutoff_for<K>(each, bins, capacity / 2, capacity / 2) : no_entry<K>();
    each([&](entry<K> e) {
        if (e < high) entries[atomicAdd(&taken, 1)] = e;
    });
    low = high;
    __syncthreads();
    return taken;
}

template <typename K> __global__ void __launch_bounds__(GATHERERS, 1) sort_gathered(pass<K> p, dealing d) {
    extern __shared__ uint4 memory[];
    __shared__ pieces bucket;
    unsigned *bins = (unsigned *)memory;
    entry<K> *entries = (entry<K> *)(bins + GATHERERS * BINS_PER_THREAD), low = 0;
    __builtin_assume(blockDim.x == GATHERERS);
    int64_t row = blockIdx.x / d.buckets;
    wait_for_earlier_kernels();
    prefix<unsigned> keys = find_pieces(bucket, d.starts + (blockIdx.x + row) * d.tiles, d.tiles);
    auto fetch = [&](unsigned i) {
        unsigned position = position_of_member(bucket, d.members + row * d.tiles * TILE, i);
        return entry_of(p.order, p.from.keys[row * p.length + position], position);
    };
    for (unsigned done = 0, count = keys.total; done < keys.total; done += count) {
        if (keys.total <= d.capacity) {
            constexpr int AT_ONCE = 2;
#pragma unroll 1
            for (unsigned first = threadIdx.x; first < count; first += AT_ONCE * GATHERERS) {
                entry<K> fetched[AT_ONCE];
#pragma unroll
                for (int n = 0; n < AT_ONCE; n++) fetched[n] = fetch(min(first + n * GATHERERS, count - 1));
#pragma unroll
                for (int n = 0; n < AT_ONCE; n++)
                    if (first + n * GATHERERS < count) entries[first + n * GATHERERS] = fetched[n];
            }
            __syncthreads();
        } else {
            count = take_least<K>(entries, bins, d.capacity, fetch, keys.total, keys.total - done, low);
        }
        rank_entries<K>(entries, count, p.length, bins, [&](unsigned rank, entry<K> e) {
            write_record(p, row, keys.before + done + rank, e);
        });
    }
}

// Eight samples or more stand for a bucket, so chance all but never makes it four times the mean.
static dealing dealing_of(const uw_job *job) {
    int64_t length = length_of(job), tiles = ceil_div(length, TILE);
    int buckets = power_of_two_for(length / USUAL_BUCKET, MOST_BUCKETS);
    uint16_t *members = (uint16_t *)job->scratch;
    return {members, members + rows_of(job) * tiles * TILE, (unsigned)tiles, (unsigned)buckets,
            unsigned(4 * length / buckets)};
}

static size_t bucket_bytes(const uw_job *job) {
    return GATHERERS * BINS_PER_THREAD * sizeof(unsigned) +
           bytes_to_rank(dealing_of(job).capacity, entry_bytes(job));
}

static const char *objection(const uw_job *job) {
    constexpr size_t OTHER_BYTES = 4096;
    if (length_of(job) < TILE || length_of(job) > MOST_TILES * TILE)
        return "it takes rows of 1024 to 262144 keys";
    return bucket_bytes(job) + OTHER_BYTES <= job->gpu.shared_bytes
               ? nullptr
               : "its buckets do not fit in shared memory";
}

static size_t scratch_bytes(const uw_job *job) {
    dealing d = dealing_of(job);
    return rows_of(job) * d.tiles * (TILE + d.buckets + 1) * sizeof(uint16_t);
}

template <typename K> static void run(const uw_job *job) {
    dealing d = dealing_of(job);
    pass<K> p = pass_of<K>(job, 0, 1);
    launch(job, deal_tiles<K>, {rows_of(job) * d.tiles, TILE}, p, d);
    launch(job, sort_gathered<K>, {rows_of(job) * d.buckets, GATHERERS, bucket_bytes(job)}, p, d);
}

RUNG(sort_splitters) = {
    .name = "splitters",
    .idea = "a sorted sample cuts a row into buckets, one for each block",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_KEY(run),
};
