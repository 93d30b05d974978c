// Asking for memory before it is needed. DRAM serves one long request better than many short ones.
#pragma once

#include "device/chunk.cuh"
#include "device/ptx/grid.cuh"

// One thread asks for the whole chunks among some neighbouring elements, which then wait in L2.
template <typename T> DEVICE void prefetch_elements(const T *first, int count) {
    cut_run run = cut_into_chunks(first, count);
    if (run.chunks) prefetch_run(first + run.head, run.chunks * sizeof(chunk));
}
