// The range that a block's keys span. Bins over that range tell more of them apart than bins over all values.
//
// Here and in the headers that build on this one, `each(visit)` calls `visit` on this thread's entries, which
// may be in registers or anywhere in memory.
#pragma once

#include "device/order/entries.cuh"
#include "device/ptx/vote.cuh"

// An ordered key in whole registers.
template <typename K> using key_word = decltype(K() + 0u);

template <typename K> DEVICE key_word<K> key_of(entry<K> e) { return e >> POSITION_BITS; }

// Word by word from the top, among the lanes that are still level.
template <int BITS, typename T> DEVICE T least_in_warp(T mine) {
    T least = 0;
    bool level = true;
#pragma unroll
    for (int shift = (BITS - 1) / 32 * 32; shift >= 0; shift -= 32) {
        uint32_t word = mine >> shift, lowest = warp_min(level ? word : UINT32_MAX);
        level &= word == lowest;
        least |= (T)lowest << shift;
    }
    return least;
}

DEVICE int bits_in(uint32_t x) { return 32 - __clz(x); }
DEVICE int bits_in(uint64_t x) { return 64 - __clzll(x); }

template <typename K> struct key_range {
    key_word<K> lowest;
    int bits; // of the distance to the highest
};

// Has a barrier, and two calls need another between them.
template <typename K, typename Each> DEVICE key_range<K> range_of(Each each) {
    typedef key_word<K> W;
    constexpr int BITS = 8 * sizeof(W);
    __shared__ W lows[WARP], flipped_highs[WARP];
    W low = ~W(0), high = 0;
    each([&](entry<K> e) { low = min(low, key_of<K>(e)), high = max(high, key_of<K>(e)); });
    low = least_in_warp<BITS>(low);
    W flipped_high = least_in_warp<BITS>(~high);
    if (threadIdx.x % WARP == 0)
        lows[threadIdx.x / WARP] = low, flipped_highs[threadIdx.x / WARP] = flipped_high;
    __syncthreads();
    unsigned warp = min(threadIdx.x % WARP, blockDim.x / WARP - 1);
    low = least_in_warp<BITS>(lows[warp]);
    return {low, bits_in(~least_in_warp<BITS>(flipped_highs[warp]) - low)};
}

// The `each` of an array that the block shares.
template <typename E> DEVICE auto each_of(const E *entries, unsigned count) {
    return [=](auto visit) {
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < count; i += blockDim.x) visit(entries[i]);
    };
}
