// An entry is one integer: an ordered key, and below it the key's position in its row. No two entries of a
// row are equal, so any method of sorting or selecting them gives the stable result.
#pragma once

#include "device/order/keys.cuh"
#include "device/reduce.cuh"

template <typename K> struct entry_type { typedef uint64_t type; };
template <> struct entry_type<uint64_t> { typedef unsigned __int128 type; };
template <typename K> using entry = typename entry_type<K>::type;

static inline size_t entry_bytes(const uw_job *job) {
    return uw_dtype_size(job->dtype) == 8 ? sizeof(entry<uint64_t>) : sizeof(entry<uint32_t>);
}

constexpr int POSITION_BITS = 32;
template <typename K> constexpr int ENTRY_BITS = 8 * sizeof(K) + POSITION_BITS;

template <typename K> DEVICE entry<K> entry_of(key_order<K> order, K key, uint32_t position) {
    return (entry<K>)ordered(order, key) << POSITION_BITS | position;
}

// Comes after every real entry.
template <typename K> DEVICE entry<K> no_entry() {
    return ~(entry<K>)0 >> (8 * sizeof(entry<K>) - ENTRY_BITS<K>);
}

template <typename E> DEVICE uint32_t position_of(E entry) { return (uint32_t)entry; }

// Undoes `ordered`. That loses the sign of a zero and the bits of a NaN, so those are read from the row
// again.
template <typename K> DEVICE K original_key(key_order<K> order, entry<K> e, const K *row) {
    K place = K(e >> POSITION_BITS) ^ order.reverse, sign = ~order.magnitude;
    if (sign && (place == order.zero || place == K(~K(0)))) return row[position_of(e)];
    return sign && place < order.zero ? sign | K(order.zero - place) : K(place - order.zero);
}

template <typename E> DEVICE void put_in_order(E &low, E &high) {
    E a = low, b = high;
    low = b < a ? b : a;
    high = b < a ? a : b;
}

// A step of a bitonic network compares each entry with the one whose number differs in the bits of `mask`.
// `top` is the highest of them, so the entry with that bit set keeps the greater.
template <typename E> DEVICE E step_in_warp(E mine, int mask, int top) {
    E other = warp_exchange(mine, mask);
    return (other < mine) == !(threadIdx.x & top) ? other : mine;
}

template <typename E> DEVICE void step_in_block(E *entries, int count, int mask, int top) {
#pragma unroll 1
    for (int pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
        int low = pair + (pair & -top);
        put_in_order(entries[low], entries[low ^ mask]);
    }
    __syncthreads();
}

// Sorts each run of `length` entries in shared memory. `length` is a power of two, and `count` is a multiple
// of it and of a warp. Two sorted runs are merged by comparing one with the mirror image of the other, and
// then at halving distances. Steps shorter than a warp need neither memory nor a barrier.
template <typename E> DEVICE void block_bitonic_sort(E *entries, int count, int length) {
    __syncthreads();
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
        E mine = entries[i];
#pragma unroll
        for (int run = 2; run <= WARP; run *= 2) {
            if (run > length) break;
            mine = step_in_warp(mine, run - 1, run / 2);
#pragma unroll
            for (int distance = run / 4; distance > 0; distance /= 2)
                mine = step_in_warp(mine, distance, distance);
        }
        entries[i] = mine;
    }
    __syncthreads();
    for (int run = 2 * WARP; run <= length; run *= 2) {
        step_in_block(entries, count, run - 1, run / 2);
        for (int distance = run / 4; distance >= WARP; distance /= 2)
            step_in_block(entries, count, distance, distance);
#pragma unroll 1
        for (int i = threadIdx.x; i < count; i += blockDim.x) {
            E mine = entries[i];
#pragma unroll
            for (int distance = WARP / 2; distance > 0; distance /= 2)
                mine = step_in_warp(mine, distance, distance);
            entries[i] = mine;
        }
        __syncthreads();
    }
}
