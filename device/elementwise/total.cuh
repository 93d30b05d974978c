// The sum of one value from every thread of a grid, in the same launch and in a fixed order.
#pragma once

#include "device/reduce.cuh"

DEVICE float plus_floats(float a, float b) { return a + b; }

// True in one thread, whose `value` has become the total. `partials` has room for a value a block. Each block
// ends in a fence here, so launch no more of them than the GPU holds at once.
template <auto plus = plus_floats, typename Value>
DEVICE bool total_over_grid(Value &value, Value *partials, unsigned *counter) {
    value = block_reduce<plus>(value);
    if (gridDim.x == 1) return threadIdx.x == 0;
    if (threadIdx.x == 0) partials[blockIdx.x] = value;
    if (!is_last_block(counter, gridDim.x)) return false;
    value = {};
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x)
        value = plus(value, __ldcg(partials + block));
    value = block_reduce<plus>(value);
    return threadIdx.x == 0;
}
