// What the gradient's kernels on mma share.
#pragma once

#include "device/attention/mask_fragments.cuh"
#include "device/attention/mma_steps.cuh"
#include "gradient.cuh"

// Starts filling a tile of q or k, and after it one of do or v. Each lies in boxes of ACROSS columns.
template <int ROWS, int D, int THREADS, int ACROSS = D, typename T>
DEVICE void request_pair(uint32_t to, const attention &a, const side_tensors<T> &from, const sequence &s,
                         side of, int head, int first) {
#pragma unroll 1
    for (int second = 0; second < 2; second++) {
        const head_rows<const T> &rows = second ? from.for_dp : from.for_scores;
        const T *top = row_in(rows, s, of, head, first);
#pragma unroll 1
        for (int column = 0; column < D; column += ACROSS, to += TILE_BYTES<ROWS, ACROSS>)
            request_tile<ROWS, ACROSS, THREADS>(to, top + column, rows.row_stride, length_of(s, of) - first,
                                                (second ? a.value_size : a.size) - column);
    }
    copies_commit();
}
