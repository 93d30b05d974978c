// A tile's way through a radix pass: into registers, sorted by digit into shared memory, and out again, where
// neighbours now go to neighbouring addresses.
#pragma once

#include "digits.cuh"

// What a kernel has room for beside each key, in bytes. ANY_VALUES takes 4 or 8, positions, or none.
// WORD_VALUES go with 4-byte keys. They take half the registers, so their tiles can be larger. In shared
// memory and in the spare copy each lies beside its key, which makes one run of two, with half the ragged
// ends.
enum { NO_VALUES = 0, WORD_VALUES = 4, ANY_VALUES = 8 };

// Of an even count of passes. The others read it.
template <typename K> DEVICE bool writes_spare(const pass<K> &p) { return p.number % 2 == 0; }

template <typename K, int ITEMS, int VALUES> struct tile_in_registers {
    K keys[ITEMS];
    uint64_t values[VALUES == ANY_VALUES ? ITEMS : 1];
    uint32_t words[VALUES == WORD_VALUES ? ITEMS : 1];
    int count;
};

template <typename K> struct tile_memory {
    int64_t *offsets; // for each digit: from a place in the sorted tile to its place in the output
    warp_counters *counters;
    K *keys;
    uint64_t *values;
};

template <typename K, int ITEMS, int VALUES> constexpr size_t tile_bytes(int threads) {
    return DIGITS * sizeof(int64_t) + threads / WARP * sizeof(warp_counters) +
           threads * ITEMS * (sizeof(K) + VALUES);
}

template <typename K, int ITEMS> DEVICE tile_memory<K> memory_for_tile() {
    extern __shared__ int64_t offsets[];
    warp_counters *counters = (warp_counters *)(offsets + DIGITS);
    K *keys = (K *)(counters + blockDim.x / WARP);
    return {offsets, counters, keys, (uint64_t *)(keys + blockDim.x * ITEMS)};
}

template <typename V, int ITEMS>
DEVICE void load_values(uint64_t (&values)[ITEMS], const V *tile, int count) {
    V loaded[ITEMS];
    load_keys(loaded, tile, count, V(0));
#pragma unroll
    for (int n = 0; n < ITEMS; n++) values[n] = loaded[n];
}

template <typename K, int ITEMS, int VALUES>
DEVICE void load_tile(tile_in_registers<K, ITEMS, VALUES> &mine, const pass<K> &p, int64_t row,
                      int64_t tile) {
    int64_t size = blockDim.x * ITEMS, first = tile * size;
    mine.count = min(p.length - first, size);
    int64_t start = row * p.length + first;
    if constexpr (VALUES == WORD_VALUES)
        if (!writes_spare(p)) {
            uint2 pairs[ITEMS];
            load_keys(pairs, (const uint2 *)p.from.keys + start, mine.count, uint2{p.order.last, 0});
#pragma unroll
            for (int n = 0; n < ITEMS; n++) mine.keys[n] = pairs[n].x, mine.words[n] = pairs[n].y;
            return;
        }
    load_keys(mine.keys, p.from.keys + start, mine.count, p.order.last);
    if constexpr (VALUES == WORD_VALUES)
        load_keys(mine.words, (const uint32_t *)p.from.values + start, mine.count, 0u);
    if constexpr (VALUES == ANY_VALUES) { // one choice for all the loads, so that they overlap
        if (!p.from.values) {
#pragma unroll
            for (int n = 0; n < ITEMS; n++) mine.values[n] = first + first_of_thread<ITEMS>() + n * WARP;
        } else if (p.value_bytes == 4) {
            load_values(mine.values, (const uint32_t *)p.from.values + start, mine.count);
        } else {
            load_values(mine.values, (const uint64_t *)p.from.values + start, mine.count);
        }
    }
}

// Follows count_digits.
template <bool FLOATS, typename K, int ITEMS, int VALUES>
DEVICE void sort_tile(tile_memory<K> shared, const tile_in_registers<K, ITEMS, VALUES> &mine,
                      const pass<K> &p) {
    __syncthreads();
#pragma unroll
    for (int n = 0; n < ITEMS; n++) {
        unsigned place =
            take_place(shared.counters, digit_of<FLOATS>(afresh(p.order), mine.keys[n], p.number));
        if constexpr (VALUES == WORD_VALUES)
            ((uint2 *)shared.keys)[place] = {mine.keys[n], mine.words[n]};
        else
            shared.keys[place] = mine.keys[n];
        if (VALUES == ANY_VALUES && p.value_bytes) shared.values[place] = mine.values[n];
    }
}

// `step` is apart from `first` so that it can be a constant in the instructions.
template <bool FLOATS, int VALUES, typename K>
DEVICE void store_record(tile_memory<K> shared, const pass<K> &p, unsigned first, int step) {
    K key = (shared.keys + first)[step];
    int64_t offset = shared.offsets[digit_of<FLOATS>(p.order, key, p.number)];
    (p.to.keys + first + offset)[step] = key;
    if (VALUES == ANY_VALUES && p.value_bytes)
        store_value(p.to.values, p.value_bytes, first + offset + step, (shared.values + first)[step]);
}

template <bool TO_SPARE>
DEVICE void store_pair(tile_memory<uint32_t> shared, const pass<uint32_t> &p, unsigned first, int step) {
    uint2 pair = ((const uint2 *)shared.keys + first)[step];
    int64_t to = shared.offsets[digit_of<true>(p.order, pair.x, p.number)] + first;
    if (TO_SPARE)
        ((uint2 *)p.to.keys + to)[step] = pair;
    else
        (p.to.keys + to)[step] = pair.x, ((uint32_t *)p.to.values + to)[step] = pair.y;
}

template <int ITEMS, typename Store> DEVICE void store_each(int count, Store store) {
    if (count == (int)blockDim.x * ITEMS) {
#pragma unroll
        for (int n = 0; n < ITEMS; n++) store(first_of_thread<ITEMS>(), n * WARP);
    } else {
#pragma unroll 1
        for (int i = threadIdx.x; i < count; i += blockDim.x) store(i, 0);
    }
}

// Follows sort_tile, and the writing of the offsets.
template <bool FLOATS, typename K, int ITEMS, int VALUES>
DEVICE void store_tile(tile_memory<K> shared, const tile_in_registers<K, ITEMS, VALUES> &mine,
                       const pass<K> &p) {
    __syncthreads();
    if constexpr (VALUES != WORD_VALUES)
        store_each<ITEMS>(mine.count, [&](unsigned first, int step) {
            store_record<FLOATS, VALUES>(shared, p, first, step);
        });
    else if (writes_spare(p))
        store_each<ITEMS>(mine.count,
                          [&](unsigned first, int step) { store_pair<true>(shared, p, first, step); });
    else
        store_each<ITEMS>(mine.count,
                          [&](unsigned first, int step) { store_pair<false>(shared, p, first, step); });
}
