// The tree costs ten barriers. With warp shuffles it costs two.
#pragma once

#include "block.cuh"

DEVICE float plus(float a, float b) { return a + b; }

DEVICE float total_by_shuffles(float mine) {
    __syncthreads(); // all have read the total before this one
    return block_reduce<plus>(mine);
}

template <typename T> static void run(const uw_job *job) { run_by_block<total_by_shuffles, T>(job); }
