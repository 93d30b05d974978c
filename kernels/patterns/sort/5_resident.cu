// A short row spends its time on launches, and many short rows on trips through memory. Here a row stays on
// the chip for all its passes: in one block, or on Hopper in a cluster whose blocks write to each other's
// shared memory. Each key carries its position, and values are fetched once, at the end.
#include "device/order/ranking.cuh"
#include "device/ptx/cluster.cuh"
#include "digits.cuh"

template <typename K> constexpr int ITEMS = sizeof(K) == 8 ? 8 : 16;
constexpr int MOST_THREADS = 512, MOST_BLOCKS = 16;

template <typename K> struct held {
    K keys[ITEMS<K>];
    uint32_t positions[ITEMS<K>];
};

template <typename K> struct row_memory {
    K *keys;
    uint32_t *positions; // NULL for keys alone
};

template <typename K> constexpr size_t bytes_for_passes(int threads) {
    return threads / WARP * sizeof(warp_counters) + threads * sizeof(held<K>);
}

template <typename K> constexpr size_t bytes_for_bins(int threads) {
    return threads * ITEMS<K> * sizeof(entry<K>) +
           (threads * (ITEMS<K> + BINS_PER_THREAD) + 1) * sizeof(unsigned);
}

// Two passes are about as quick as bins.
template <typename K> constexpr bool GAINS_FROM_BINS = sizeof(K) > 2;

// False if the keys cluster too much.
template <typename K> DEVICE bool sort_by_bins(const pass<K> &p, int64_t row, entry<K> *memory) {
    K keys[ITEMS<K>];
    int length = p.length, first = first_of_thread<ITEMS<K>>();
    load_keys(keys, p.from.keys + row * p.length, length, p.order.last);
#pragma unroll
    for (K &key : keys) key = ordered(p.order, key);
    auto each = [&](auto visit) {
        unsigned nothing =
            gridDim.y - 1; // as in `afresh`: the compiler would keep what each visit worked out
        first += nothing;
#pragma unroll
        for (int n = 0; n < ITEMS<K>; n++) keys[n] += nothing;
        auto visit_key = [&](int n) {
            visit((entry<K>)keys[n] << POSITION_BITS | unsigned(first + n * WARP));
        };
        if (first + (ITEMS<K> - 1) * WARP < length) { // without branches, the visits overlap
#pragma unroll
            for (int n = 0; n < ITEMS<K>; n++) visit_key(n);
        } else {
#pragma unroll
            for (int n = 0; n < ITEMS<K>; n++)
                if (first + n * WARP < length) visit_key(n);
        }
    };
    unsigned *coarse = (unsigned *)(memory + length);
    ranking_room<K> room = {memory, coarse + blockDim.x * BINS_PER_THREAD, coarse};
    return rank_by_bins(each, length, length, room,
                        [&](unsigned rank, entry<K> e) { write_record(p, row, rank, e); });
}

template <typename K> DEVICE void read_back(held<K> &mine, row_memory<K> shared) {
#pragma unroll
    for (int n = 0; n < ITEMS<K>; n++) {
        int i = first_of_thread<ITEMS<K>>() + n * WARP;
        mine.keys[n] = shared.keys[i];
        if (shared.positions) mine.positions[n] = shared.positions[i];
    }
}

// Each block has sorted its own keys by a digit. Now it sends them to their places in the whole row.
template <typename K>
DEVICE void exchange(held<K> &mine, row_memory<K> shared, key_order<K> order, int byte, digit_run run,
                     int blocks) {
    __shared__ unsigned counts[DIGITS], offsets[DIGITS];
    int digit = threadIdx.x, rank = rank_in_cluster(), size_bits = __ffs(blockDim.x * ITEMS<K>) - 1;
    if (digit < DIGITS) counts[digit] = run.count;
    cluster_sync();
    unsigned total = 0, earlier = 0;
#pragma unroll
    for (int block = 0; block < MOST_BLOCKS; block++) {
        unsigned count = digit < DIGITS && block < blocks ? *pointer_in_block(&counts[digit], block) : 0;
        total += count;
        earlier += block < rank ? count : 0;
    }
    unsigned lower = block_prefix_sum(total).before;
    if (digit < DIGITS) offsets[digit] = lower + earlier - run.start;
    __syncthreads();
#pragma unroll
    for (int n = 0; n < ITEMS<K>; n++) {
        unsigned place =
            offsets[digit_of<true>(order, mine.keys[n], byte)] + first_of_thread<ITEMS<K>>() + n * WARP;
        unsigned block = place >> size_bits, i = place - (block << size_bits);
        *pointer_in_block(&shared.keys[i], block) = mine.keys[n];
        if (shared.positions) *pointer_in_block(&shared.positions[i], block) = mine.positions[n];
    }
    cluster_sync();
    read_back(mine, shared);
}

template <typename K, bool CLUSTER>
__global__ void __launch_bounds__(MOST_THREADS, blocks_that_fit(MOST_THREADS, CLUSTER ? 1 : 2))
    sort_resident(pass<K> p, int blocks, bool tries_bins) {
    extern __shared__ uint4 memory[];
    int size = blockDim.x * ITEMS<K>, start = blockIdx.x % blocks * size,
        first = start + first_of_thread<ITEMS<K>>();
    int64_t row = blockIdx.x / blocks;
    uint32_t *positions = (uint32_t *)((K *)memory + size);
    warp_counters *counters = (warp_counters *)(positions + size);
    row_memory<K> shared = {(K *)memory, p.value_bytes ? positions : nullptr};

    held<K> mine;
    wait_for_earlier_kernels();
    if constexpr (GAINS_FROM_BINS<K> && !CLUSTER)
        if (tries_bins && sort_by_bins(p, row, (entry<K> *)memory)) return;
    load_keys(mine.keys, p.from.keys + row * p.length + start, p.length - start, p.order.last);
#pragma unroll
    for (int n = 0; n < ITEMS<K>; n++) mine.positions[n] = first + n * WARP;

#pragma unroll 1
    for (int byte = 0; byte < (int)sizeof(K); byte++) {
        digit_run run = count_digits<true>(counters, mine.keys, p.order, byte);
        __syncthreads();
#pragma unroll
        for (int n = 0; n < ITEMS<K>; n++) {
            unsigned place =
                take_place(counters, digit_of<true>(CLUSTER ? p.order : afresh(p.order), mine.keys[n], byte));
            shared.keys[place] = mine.keys[n];
            if (shared.positions) shared.positions[place] = mine.positions[n];
        }
        __syncthreads();
        read_back(mine, shared);
        if constexpr (CLUSTER) exchange(mine, shared, p.order, byte, run, blocks);
    }

    int64_t to = row * p.length + first;
    int left = p.length - first;
#pragma unroll
    for (int n = 0; n < ITEMS<K>; n++) {
        if (n * WARP >= left) break;
        p.to.keys[to + n * WARP] = mine.keys[n];
        if (p.value_bytes)
            store_value(p.to.values, p.value_bytes, to + n * WARP, value_at(p, row, mine.positions[n]));
    }
}

struct team {
    int blocks;
    unsigned threads;
};

// One block if that holds a row, or else as many small ones as it takes. No blocks, if a
// row does not fit.
template <typename K> static team team_for(const uw_job *job) {
    int most_threads = bytes_for_passes<K>(MOST_THREADS) < job->gpu.shared_bytes ? MOST_THREADS : DIGITS;
    int64_t needed = ceil_div(length_of(job), ITEMS<K>);
    if (needed > most_threads * job->gpu.max_cluster) return {};
    int threads = needed > most_threads || needed <= DIGITS ? DIGITS : most_threads;
    if (needed > threads * job->gpu.max_cluster) threads = most_threads;
    return {(int)ceil_div(needed, threads), (unsigned)threads};
}

static const char *objection(const uw_job *job) {
    team t = uw_dtype_size(job->dtype) == 8   ? team_for<uint64_t>(job)
             : uw_dtype_size(job->dtype) == 4 ? team_for<uint32_t>(job)
                                              : team_for<uint16_t>(job);
    return t.blocks ? nullptr : "a row does not fit in a block or a cluster";
}

template <typename K> static void run(const uw_job *job) {
    team t = team_for<K>(job);
    bool tries_bins =
        GAINS_FROM_BINS<K> && t.blocks == 1 && bytes_for_bins<K>(t.threads) < job->gpu.shared_bytes;
    size_t bytes = (tries_bins ? bytes_for_bins<K> : bytes_for_passes<K>)(t.threads);
    launch(job, t.blocks > 1 ? sort_resident<K, true> : sort_resident<K, false>,
           {rows_of(job) * t.blocks, t.threads, bytes, t.blocks > 1 ? t.blocks : 0}, pass_of<K>(job, 0, 1),
           t.blocks, tries_bins);
}

RUNG(sort_resident) = {
    .name = "resident",
    .idea = "every pass in one launch, in one block or cluster",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = objection,
    .launch = EACH_KEY(run),
};
