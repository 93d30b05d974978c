// The sum of one value from every thread of a grid, in the same launch and in a fixed order.
#pragma once

#include "device/reduce.cuh"

DEVICE float plus_floats(float a, float b) { return a + b; }

// True in one thread, whose `value` has become the total. `partials` has room for a float a block. Each block
// ends in a fence here, so launch no more of them than the GPU holds at once.
DEVICE bool total_over_grid(float &value, float *partials, unsigned *counter) {
    value = block_reduce<plus_floats>(value);
    if (gridDim.x == 1) return threadIdx.x == 0;
    if (threadIdx.x == 0) partials[blockIdx.x] = value;
    if (!is_last_block(counter, gridDim.x)) return false;
    value = 0;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x)
        value += __ldcg(partials + block);
    value = block_reduce<plus_floats>(value);
    return threadIdx.x == 0;
}
