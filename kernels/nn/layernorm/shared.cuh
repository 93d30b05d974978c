// The block adds up its threads' sums with a tree in shared memory.
#pragma once

#include "block.cuh"

DEVICE float total_by_tree(float mine) {
    __shared__ float sums[THREADS];
    int me = threadIdx.x;
    __syncthreads(); // all have read the total before this one
    sums[me] = mine;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (me < half) sums[me] += sums[me + half];
        __syncthreads();
    }
    return sums[0];
}

template <typename T> static void run(const uw_job *job) { run_by_block<total_by_tree, T>(job); }
