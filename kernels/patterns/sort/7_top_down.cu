// One sweep makes four passes, and pays in each for being stable. Starting from the top digit needs neither:
// two unstable passes cut the keys into buckets that fit in a block, and a third sorts each bucket on the
// chip.
//
// That takes integers without values, spread evenly over their range, as hashes and random numbers are. The
// kernels find out whether they are. If not they step aside, and the sweeps queued behind them do the work.
#include "buckets.cuh"

constexpr int RUN = 16;       // keys of a thread
constexpr int BIN_CHUNKS = 5; // of a thread: an odd number, so that lanes read theirs from different banks
constexpr int BINS = BIN_CHUNKS * PER_CHUNK<unsigned>;
constexpr int USUAL_BUCKET = 4096, MOST_BUCKET_BITS = 15, MOST_THREADS = 576, MOST_MERGES = 8;

// A chunk of padding after every two runs lets each lane read its own run without a bank conflict.
static __host__ __device__ unsigned padded(unsigned i) { return i + i / (2 * RUN) * PER_CHUNK<unsigned>; }

DEVICE void read_run(unsigned (&run)[RUN], const unsigned *array, unsigned first) {
#pragma unroll
    for (int n = 0; n < RUN; n += PER_CHUNK<unsigned>) {
        chunk_of<unsigned> part = {
            *(const chunk *)(array + padded(first + n / (RUN / 2) * (RUN / 2)) + n % (RUN / 2))};
        memcpy(run + n, part.at, sizeof part);
    }
}

DEVICE void write_run(unsigned *array, unsigned first, const unsigned (&run)[RUN]) {
#pragma unroll
    for (int n = 0; n < RUN; n += PER_CHUNK<unsigned>)
        *(chunk *)(array + padded(first + n / (RUN / 2) * (RUN / 2)) +
                   n % (RUN / 2)) = {run[n], run[n + 1], run[n + 2], run[n + 3]};
}

// Batcher's odd-even merge of each two neighbouring sorted stretches of HALF keys.
template <int HALF> DEVICE void merge_stretches(unsigned (&run)[RUN]) {
#pragma unroll
    for (int distance = HALF; distance > 0; distance /= 2)
#pragma unroll
        for (int low = 0; low < RUN; low++) {
            int high = low + distance;
            if (low / (2 * HALF) != high / (2 * HALF) || (low / distance % 2 == 0) != (distance == HALF))
                continue;
            unsigned least = min(run[low], run[high]);
            run[high] = max(run[low], run[high]);
            run[low] = least;
        }
}

// The block sorts keys that are each within a few places of their own: each thread sorts a run, and then
// neighbours merge half-runs. False if that was not enough.
DEVICE bool finish_nearly_sorted(unsigned *keys) {
    unsigned run[RUN], first = threadIdx.x * RUN, size = blockDim.x * RUN;
    read_run(run, keys, first);
    merge_stretches<1>(run);
    merge_stretches<2>(run);
    merge_stretches<4>(run);
    merge_stretches<8>(run);
    write_run(keys, first, run);
    __syncthreads();
#pragma unroll 1
    for (int merges = 0; merges < MOST_MERGES; merges++) {
        unsigned window = merges % 2 ? first : first + RUN / 2;
        if (window + RUN <= size) {
            read_run(run, keys, window);
            merge_stretches<RUN / 2>(run);
            write_run(keys, window, run);
        }
        __syncthreads();
        if (!__syncthreads_or(window > 0 && keys[padded(window - 1)] > keys[padded(window)])) return true;
    }
    return false;
}

// The block replaces each bin's count by the total of those before it.
DEVICE void scan_bins(chunk *mine) {
    chunk_of<unsigned> parts[BIN_CHUNKS];
    unsigned total = 0;
#pragma unroll
    for (int n = 0; n < BIN_CHUNKS; n++) {
        parts[n].whole = mine[n];
#pragma unroll
        for (unsigned count : parts[n].at) total += count;
    }
    unsigned before = block_prefix_sum(total).before;
#pragma unroll
    for (int n = 0; n < BIN_CHUNKS; n++) {
#pragma unroll
        for (unsigned &bin : parts[n].at) bin = (before += bin) - bin;
        mine[n] = parts[n].whole;
    }
}

// A block sorts a bucket in place. A counting sort with about a bin for each key leaves little to do. The
// filling goes to the last bins, one for each lane.
__global__ void __launch_bounds__(MOST_THREADS, blocks_that_fit(MOST_THREADS, 2))
    sort_buckets(bucketing b, unsigned *all) {
    constexpr int BUCKETS_AHEAD = 256, PER_LINE = LINE_BYTES / sizeof *all;
    extern __shared__ chunk memory[];
    chunk *my_bins = memory + threadIdx.x * BIN_CHUNKS;
    unsigned *bins = (unsigned *)memory, *sorted = bins + blockDim.x * BINS, keys[RUN];
#pragma unroll
    for (int n = 0; n < BIN_CHUNKS; n++) my_bins[n] = {};
    wait_for_earlier_kernels();
    if (b.tables->is_uneven) return;
    auto start_of = [&](unsigned bucket) { return bucket ? b.cursors[min(bucket, gridDim.x) - 1] : 0; };
    unsigned start = start_of(blockIdx.x),
             later = start_of(blockIdx.x + BUCKETS_AHEAD) + threadIdx.x * PER_LINE;
    int first = first_of_thread<RUN>(), mine = start_of(blockIdx.x + 1) - start - first;
    unsigned *ours = all + start + first;
#pragma unroll
    for (int n = 0; n < RUN; n++) keys[n] = (n * WARP < mine ? ours[n * WARP] : ~b.flip) ^ b.flip;
    if (threadIdx.x * PER_LINE < b.capacity && later < b.length) prefetch(all + later);
    __syncthreads();

    unsigned real_bins = blockDim.x * BINS - WARP, filling = real_bins + threadIdx.x % WARP;
    auto bin_of = [&](int n) {
        return &bins[n * WARP < mine ? __umulhi(keys[n] << b.bits, real_bins) : filling];
    };
#pragma unroll
    for (int n = 0; n < RUN; n++) atomicAdd(bin_of(n), 1);
    __syncthreads();
    scan_bins(my_bins);
    __syncthreads();
    unsigned places[RUN];
#pragma unroll
    for (int n = 0; n < RUN; n++) places[n] = atomicAdd(bin_of(n), 1);
#pragma unroll
    for (int n = 0; n < RUN; n++) sorted[padded(places[n])] = keys[n];
    __syncthreads();

    if (!finish_nearly_sorted(sorted) && threadIdx.x == 0) atomicOr(&b.tables->needs_sweeps, true);
#pragma unroll
    for (int n = 0; n < RUN; n++) keys[n] = sorted[padded(first) + padded(n * WARP)] ^ b.flip;
#pragma unroll
    for (int n = 0; n < RUN; n++)
        if (n * WARP < mine) ours[n * WARP] = keys[n];
}

extern "C" const uw_rung uw_sort_one_sweep;

static int bucket_bits_of(const uw_job *job) {
    return max(
        2, __builtin_ctz(power_of_two_for(ceil_div(length_of(job), USUAL_BUCKET), 1 << MOST_BUCKET_BITS)));
}

// A bucket has room for a tenth more than the mean, and for chance where the mean is small.
static int64_t threads_of(const uw_job *job) {
    return ceil_div((length_of(job) >> bucket_bits_of(job)) * 11 / 10 + 100, WARP * RUN) * WARP;
}

static size_t cursor_bytes(const uw_job *job) { return sizeof(unsigned) << bucket_bits_of(job); }
static size_t bucket_bytes(const uw_job *job) {
    return (threads_of(job) * BINS + padded(threads_of(job) * RUN)) * sizeof(unsigned);
}

static const char *objection(const uw_job *job) {
    if (value_bytes_of(job) || rows_of(job) > 1) return "it sorts one row of keys alone";
    bool fits =
        threads_of(job) <= MOST_THREADS && max(cursor_bytes(job), bucket_bytes(job)) < job->gpu.shared_bytes;
    return fits ? nullptr : "its buckets do not fit in shared memory";
}

static size_t scratch_bytes(const uw_job *job) {
    return uw_sort_one_sweep.scratch_bytes(job) + sizeof(bucket_tables) + cursor_bytes(job);
}

static void run(const uw_job *job) {
    key_order<unsigned> order = order_of<unsigned>(job->dtype, job->options[DESCENDING]);
    auto tables = (bucket_tables *)((char *)job->scratch + uw_sort_one_sweep.scratch_bytes(job));
    unsigned threads = threads_of(job), *x = data<unsigned>(job, X), *y = data<unsigned>(job, Y),
             *spare = (unsigned *)job->scratch;
    int bits = bucket_bits_of(job);
    bucketing b = {
        (unsigned)length_of(job), order.zero ^ order.reverse, bits, bits - bits / 2, threads * RUN, tables,
        (unsigned *)(tables + 1)};
    uw_grid tiles = {ceil_div(b.length, DEALT_TILE), DEALING_THREADS};

    uw_zero(job, tables, (sizeof *tables + cursor_bytes(job)) / sizeof(uint64_t));
    launch(job, count_buckets, {min(tiles.blocks, (int64_t)job->gpu.sms), CENSUS_THREADS, cursor_bytes(job)},
           b, x, job->counters);
    launch(job, deal_keys, tiles, b, spare, x, tables->first_cursors, b.first_bits, 0);
    launch(job, deal_keys, tiles, b, y, spare, b.cursors, bits, b.first_bits);
    launch(job, sort_buckets, {1 << bits, threads, bucket_bytes(job)}, b, y);
    sort_by_sweeps(job, &tables->needs_sweeps);
}

RUNG(sort_top_down) = {
    .name = "top_down",
    .idea = "two unstable passes from the top, and then each bucket on the chip",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = {nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, run, nullptr, nullptr, nullptr,
               run},
};
