// Combining one value from each of many threads. `combine` must be associative and commutative. Every thread
// of the block makes the call, and every thread gets its group's result.
#pragma once

#include "device/ptx/ordered.cuh"
#include "device/types.cuh"

static inline int power_of_two_for(int64_t count, int most) {
    int power = 1;
    while (power < count && power < most) power *= 2;
    return power;
}

// The value of the lane whose number differs in the bits of `distance`. A struct goes word by word.
template <typename Value> DEVICE Value warp_exchange(Value value, int distance) {
    uint32_t words[sizeof(Value) / 4];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (uint32_t &word : words) word = __shfl_xor_sync(ALL_LANES, word, distance);
    memcpy(&value, words, sizeof value);
    return value;
}

// Over each run of `lanes` neighbours, a power of two up to a warp.
template <auto combine, typename Value> DEVICE Value warp_reduce(Value value, int lanes = WARP) {
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2)
        if (distance < lanes) value = combine(value, warp_exchange(value, distance));
    return value;
}

// Over each run of `threads` neighbours, a power of two up to the block. Two calls with the same `combine`
// share their memory, so they need a barrier between them.
template <auto combine, typename Value> DEVICE Value group_reduce(Value value, int threads) {
    __shared__ Value of_warp[WARP];
    value = warp_reduce<combine>(value, threads);
    if (threads <= WARP) return value;
    unsigned warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, warps = threads / WARP;
    if (lane == 0) of_warp[warp] = value;
    __syncthreads();
    return warp_reduce<combine>(of_warp[warp ^ (lane & (warps - 1))], warps);
}

template <auto combine, typename Value> DEVICE Value block_reduce(Value value) {
    return group_reduce<combine>(value, blockDim.x);
}

// Over threadIdx.y, in a block of THREADS whose height is a power of two.
template <auto combine, int THREADS, typename Value> DEVICE Value column_reduce(Value value) {
    __shared__ Value values[THREADS];
    if (blockDim.y == 1) return value;
    unsigned me = threadIdx.y * blockDim.x + threadIdx.x;
    __syncthreads();
    values[me] = value;
    for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.y < half) values[me] = value = combine(value, values[me + half * blockDim.x]);
    }
    __syncthreads();
    return values[threadIdx.x];
}

// True in the last of `blocks` blocks to get here, which then sees all that the others wrote before. The
// counter starts at zero, and wraps back to it.
DEVICE bool is_last_block(unsigned *counter, unsigned blocks) {
    bool last = false;
    __syncthreads();
    if (threadIdx.x == 0 && threadIdx.y == 0) last = increment_in_order(counter, blocks - 1) == blocks - 1;
    return __syncthreads_or(last);
}
