// Buckets by the top bits of 4-byte integer keys: counting them, and dealing the keys into them. Equal
// integers cannot be told apart, so nothing here is stable, and an atomic hands out each place.
#pragma once

#include "device/reduce.cuh"
#include "histogram.cuh"

constexpr int KEY_BITS = 32;

// Every tile of the first pass adds to all of its cursors, so each has a cache line to itself.
constexpr int CURSOR_SPACING = LINE_BYTES / sizeof(unsigned);

struct bucket_tables {     // these start as zero
    unsigned is_uneven;    // a bucket would overflow, so the keys are not dealt
    unsigned needs_sweeps; // for that reason, or because a bucket could not be sorted
    unsigned first_cursors[DIGITS * CURSOR_SPACING];
};

struct bucketing {
    unsigned length, flip; // a key's exclusive or with `flip` has its order
    int bits, first_bits;  // of a bucket's number, and how many of them the first pass takes
    unsigned capacity;     // of a bucket
    bucket_tables *tables;
    unsigned *cursors; // each bucket's count, then its start, and after the second pass its end
};

DEVICE unsigned top_bits(const bucketing &b, unsigned key, int bits) {
    return (key ^ b.flip) >> (KEY_BITS - bits);
}

constexpr int CENSUS_THREADS = 1024, DEALING_THREADS = 512, DEALT_ITEMS = 20;
constexpr int DEALT_TILE = DEALING_THREADS * DEALT_ITEMS;

// Most uneven data is plainly so, and a sample saves counting it. Every block takes the same one.
DEVICE bool sample_is_uneven(const bucketing &b, const unsigned *keys) {
    constexpr int BITS = 6, RUN = 8, EACH = 16, SAMPLES = EACH * CENSUS_THREADS;
    constexpr unsigned MOST = (SAMPLES >> BITS) * 4 / 3; // five standard deviations over the mean
    __shared__ unsigned counts[1 << BITS];
    if (b.length < SAMPLES) return false;
    if (threadIdx.x < 1 << BITS) counts[threadIdx.x] = 0;
    unsigned sample[EACH], spacing = b.length / (SAMPLES / RUN);
#pragma unroll
    for (int n = 0; n < EACH; n++)
        sample[n] = keys[(n * CENSUS_THREADS + threadIdx.x) / RUN * spacing + threadIdx.x % RUN];
    __syncthreads();
#pragma unroll
    for (unsigned key : sample) atomicAdd(&counts[top_bits(b, key, BITS)], 1);
    __syncthreads();
    return __syncthreads_or(counts[threadIdx.x % (1 << BITS)] > MOST);
}

// Turns the counts into starts, and returns whether this thread saw a reason to give up. A tile of the second
// pass has a counter for each digit, so where there are more buckets it may span only two parts of the first.
DEVICE bool plan_buckets(const bucketing &b, unsigned *starts) {
    int buckets = 1 << b.bits, in_part = 1 << (b.bits - b.first_bits);
    bool uneven = false;
#pragma unroll 8
    for (int i = threadIdx.x; i < buckets; i += CENSUS_THREADS)
        uneven |= (starts[i] = b.cursors[i]) > b.capacity;
    block_scan_array<plus<unsigned>>(starts, buckets, 0u);
    for (int i = threadIdx.x; i < buckets; i += CENSUS_THREADS) b.cursors[i] = starts[i];
    int first = threadIdx.x * in_part;
    if (first >= buckets) return uneven;
    b.tables->first_cursors[threadIdx.x * CURSOR_SPACING] = starts[first];
    unsigned end = first + in_part < buckets ? starts[first + in_part] : b.length;
    return uneven || (buckets > DIGITS && end - starts[first] < DEALT_TILE);
}

static __global__ void __launch_bounds__(CENSUS_THREADS, 1)
    count_buckets(bucketing b, const unsigned *keys, unsigned *arrivals) {
    extern __shared__ unsigned bucket_counts[];
    for (int i = threadIdx.x; i < 1 << b.bits; i += CENSUS_THREADS) bucket_counts[i] = 0;
    __syncthreads();
    wait_for_earlier_kernels();
    bool uneven = sample_is_uneven(b, keys);
    if (!uneven) {
        for_each_key<CENSUS_THREADS, 8>(keys, b.length, blockIdx.x, gridDim.x, [&](unsigned key) {
            atomicAdd(&bucket_counts[top_bits(b, key, b.bits)], 1);
        });
        __syncthreads();
        for (int i = threadIdx.x; i < 1 << b.bits; i += CENSUS_THREADS)
            if (bucket_counts[i]) atomicAdd(&b.cursors[i], bucket_counts[i]);
    }
    if (!is_last_block(arrivals, gridDim.x)) return;
    if (__syncthreads_or(uneven || plan_buckets(b, bucket_counts)) && threadIdx.x == 0)
        b.tables->is_uneven = b.tables->needs_sweeps = true;
}

// One pass, by the top `bits` of the keys, which are in order of their top `sorted_bits` already. A tile
// groups its keys in shared memory, and takes room for each group from that group's cursor.
static __global__ void __launch_bounds__(DEALING_THREADS, blocks_that_fit(DEALING_THREADS, 2))
    deal_keys(bucketing b, unsigned *to, const unsigned *from, unsigned *cursors, int bits, int sorted_bits) {
    constexpr int TILES_AHEAD = 128, PER_LINE = LINE_BYTES / sizeof *from;
    constexpr int PAST_THE_END = DIGITS; // a counter for the last tile's filling, which saves a branch a key
    __shared__ unsigned places[DIGITS + 1], offsets[DIGITS], grouped[DEALT_TILE];
    unsigned digit = threadIdx.x, start = blockIdx.x * DEALT_TILE, keys[DEALT_ITEMS];
    if (digit <= PAST_THE_END) places[digit] = 0;
    wait_for_earlier_kernels();
    if (b.tables->is_uneven) return;
    unsigned later = start + TILES_AHEAD * DEALT_TILE + threadIdx.x * PER_LINE;
    if (threadIdx.x * PER_LINE < DEALT_TILE && later < b.length) prefetch(from + later);

    int count = min(b.length - start, DEALT_TILE), mine = count - first_of_thread<DEALT_ITEMS>();
    load_keys(keys, from + start, count, 0u);
    unsigned lowest = top_bits(b, from[start], bits) >> (bits - sorted_bits) << (bits - sorted_bits);
    auto digit_of = [&](unsigned key) { return top_bits(b, key, bits) % DIGITS; };
    auto counter_of = [&](int n) { return &places[n * WARP < mine ? digit_of(keys[n]) : PAST_THE_END]; };
    __syncthreads();
#pragma unroll
    for (int n = 0; n < DEALT_ITEMS; n++) atomicAdd(counter_of(n), 1);
    __syncthreads();

    unsigned of_digit = digit < DIGITS ? places[digit] : 0;
    unsigned cursor = sorted_bits ? lowest + (digit - lowest) % DIGITS : digit * CURSOR_SPACING;
    unsigned room = of_digit ? atomicAdd(&cursors[cursor], of_digit) : 0;
    unsigned before = block_prefix_sum(of_digit).before;
    if (digit <= PAST_THE_END) places[digit] = before;
    __syncthreads();
    unsigned taken[DEALT_ITEMS]; // all are asked for before any is used
#pragma unroll
    for (int n = 0; n < DEALT_ITEMS; n++) taken[n] = atomicAdd(counter_of(n), 1);
#pragma unroll
    for (int n = 0; n < DEALT_ITEMS; n++) grouped[taken[n]] = keys[n];
    if (digit < DIGITS) offsets[digit] = room - before;
    __syncthreads();

    auto store = [&](unsigned i) { to[offsets[digit_of(grouped[i])] + i] = grouped[i]; };
    if (count == DEALT_TILE) {
#pragma unroll
        for (int n = 0; n < DEALT_ITEMS; n++) store(first_of_thread<DEALT_ITEMS>() + n * WARP);
    } else {
#pragma unroll 1
        for (int i = threadIdx.x; i < count; i += DEALING_THREADS) store(i);
    }
}
