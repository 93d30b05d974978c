// What the gradient's kernels on mma share.
#pragma once

#include "device/attention/mask_fragments.cuh"
#include "device/attention/mma_steps.cuh"
#include "gradient.cuh"

// Starts filling a tile of q or k, and after it one of do or v.
template <int ROWS, int D, int THREADS, typename T>
DEVICE void request_pair(uint32_t to, const attention &a, const side_tensors<T> &from, const sequence &s,
                         side of, int head, int first) {
#pragma unroll 1
    for (int second = 0; second < 2; second++) {
        const head_rows<const T> &rows = second ? from.for_dp : from.for_scores;
        request_tile<ROWS, D, THREADS>(to + second * TILE_BYTES<ROWS, D>, row_in(rows, s, of, head, first),
                                       rows.row_stride, length_of(s, of) - first,
                                       second ? a.value_size : a.size);
    }
    copies_commit();
}
