// Radix select: a cutoff below which a block has k of its entries.
#pragma once

#include "device/order/crossing.cuh"
#include "device/order/range.cuh"

// A histogram of the top digit shows which bin holds the k-th least entry. Only that bin is in doubt, so the
// next digit is counted only there. Entries all differ, so in the end a bin can be taken whole, with at most
// `spare` entries too many. There must be more than k + spare in all. Ends with a barrier.
template <typename K, typename Each>
DEVICE entry<K> cutoff_for(Each each, unsigned *bins, unsigned k, unsigned spare) {
    ((uint2 *)bins)[threadIdx.x] = {};
    key_range<K> range = range_of<K>(each);
    entry<K> low = (entry<K>)range.lowest << POSITION_BITS;
    for (int shift = range.bits + POSITION_BITS;;) {
        int bits = min(bits_of_bins(), shift);
        shift -= bits;
        auto count = [&](auto digit) {
            if (digit < 1U << bits) atomicAdd(&bins[(unsigned)digit], 1);
        };
        if (shift >= POSITION_BITS) // the same digits, in half the instructions
            each([&](entry<K> e) { count((key_of<K>(e) - key_of<K>(low)) >> (shift - POSITION_BITS)); });
        else
            each([&](entry<K> e) { count((e - low) >> shift); });
        __syncthreads();
        crossing at = find_crossing(bins, k);
        low += (entry<K>)at.bin << shift;
        k = at.wanted;
        if (at.count - at.wanted <= spare) return low + ((entry<K>)1 << shift);
    }
}
