// How often each digit occurs in each byte of a row's keys. No pass changes that, so one read serves them
// all.
#pragma once

#include "device/chunk.cuh"
#include "digits.cuh"

// Each lane counts in a copy of its own, in a bank of its own. Two bytes share a word, 16 bits each, which
// limits the keys that a block may count.
constexpr int COUNTING_THREADS = 512, MOST_KEYS_COUNTED = 1 << 19;

template <typename K> constexpr int WORDS_PER_COPY = sizeof(K) / 2 * DIGITS;
template <typename K> constexpr int COPIES = sizeof(K) == 8 ? WARP / 2 : WARP;

template <bool FLOATS, typename K> DEVICE void count_key(unsigned *our_copy, key_order<K> order, K key) {
#pragma unroll
    for (int byte = 0; byte < (int)sizeof(K); byte++)
        atomicAdd(&our_copy[(byte / 2 * DIGITS + digit_of<FLOATS>(order, key, byte)) * COPIES<K>],
                  1 << byte % 2 * 16);
}

// Visits a row's keys in any order. This block is `part` of the `parts` that share the row.
template <int THREADS, int AT_ONCE, typename K, typename Visit>
DEVICE void for_each_key(const K *keys, int64_t length, int part, int parts, Visit visit) {
    cut_run run = cut_into_chunks(keys, length);
    const chunk *chunks = (const chunk *)(keys + run.head);
    for (int64_t first = (int64_t)part * AT_ONCE * THREADS + threadIdx.x; first < run.chunks;
         first += (int64_t)parts * AT_ONCE * THREADS) {
        chunk_of<K> loaded[AT_ONCE];
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++) loaded[n].whole = chunks[min(first + n * THREADS, run.chunks - 1)];
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++) {
            if (first + n * THREADS >= run.chunks) break;
#pragma unroll
            for (K key : loaded[n].at) visit(key);
        }
    }
    if (part == 0 && threadIdx.x < run.strays) visit(keys[index_of_stray<K>(run, threadIdx.x)]);
}

// `totals` is [row, byte, digit], and starts as zero. `parts` blocks share a row.
template <typename K, bool FLOATS>
__global__ void __launch_bounds__(COUNTING_THREADS, blocks_that_fit(COUNTING_THREADS, 2))
    count_all_digits(pass<K> p, uint64_t *totals, int parts) {
    extern __shared__ unsigned words[];
    int64_t row = blockIdx.x / parts;
    int part = blockIdx.x % parts;
    for (int i = threadIdx.x; i < WORDS_PER_COPY<K> * COPIES<K>; i += COUNTING_THREADS) words[i] = 0;
    __syncthreads();
    wait_for_earlier_kernels();
    if (is_called_off(p)) return;

    unsigned *our_copy = words + threadIdx.x % COPIES<K>;
    for_each_key<COUNTING_THREADS, 4>(p.from.keys + row * p.length, p.length, part, parts,
                                      [&](K key) { count_key<FLOATS>(our_copy, p.order, key); });
    __syncthreads();

#pragma unroll 1
    for (int cell = threadIdx.x; cell < (int)sizeof(K) * DIGITS; cell += COUNTING_THREADS) {
        int byte = cell / DIGITS, word = byte / 2 * DIGITS + cell % DIGITS;
        unsigned count = 0;
#pragma unroll 8
        for (int copy = 0; copy < COPIES<K>; copy++) // each lane starts in a different bank
            count += words[word * COPIES<K> + (copy + threadIdx.x) % COPIES<K>] >> byte % 2 * 16 & 0xffff;
        if (count) atomicAdd((unsigned long long *)&totals[row * sizeof(K) * DIGITS + cell], count);
    }
}

template <typename K, bool FLOATS>
static void count_totals(const uw_job *job, pass<K> first, uint64_t *totals) {
    constexpr int BLOCKS_PER_SM = 3, FEWEST_KEYS = 8192;
    int64_t rows = rows_of(job), length = length_of(job),
            wave = max(job->gpu.sms * BLOCKS_PER_SM / rows, (int64_t)1);
    int parts = min(wave * ceil_div(length, wave * MOST_KEYS_COUNTED), ceil_div(length, FEWEST_KEYS));
    launch(job, count_all_digits<K, FLOATS>,
           {rows * parts, COUNTING_THREADS, WORDS_PER_COPY<K> * COPIES<K> * sizeof(unsigned)}, first, totals,
           parts);
}
