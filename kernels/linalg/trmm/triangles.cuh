// Which terms a tile needs, and which tile a block takes.
#pragma once

#include "trmm.h"
#include "written_out.cuh"

static inline structure structure_of(const uw_job *job) {
    return {(uw_matrix_part)job->options[A_PART], (uw_matrix_part)job->options[B_PART]};
}

// The stretch of K where both operands have something for these outputs, as its first place and its end.
DEVICE int2 stretch_of(structure s, origin corner, int rows, int columns, int64_t depth) {
    int64_t end_of_a = s.a == UW_LOWER ? corner.row + rows : depth;
    int64_t end_of_b = s.b == UW_UPPER ? corner.column + columns : depth;
    return make_int2(max(s.a == UW_UPPER ? corner.row : 0, s.b == UW_LOWER ? corner.column : 0),
                     min(min(end_of_a, end_of_b), depth));
}

// The two triangles overlap most far from d's diagonal, so tiles go by diagonals, from a corner in. One
// triangle makes whole rows or columns of tiles equally long.
DEVICE origin longest_first(const gemm<float> &g, structure s, int side) {
    unsigned down = ceil_div(g.m, side), across = ceil_div(g.n, side), row, column;
    if (s.a == UW_FULL) {
        row = blockIdx.x % down;
        column = s.b == UW_LOWER ? blockIdx.x / down : across - 1 - blockIdx.x / down;
    } else {
        column = blockIdx.x % across;
        row = s.a == UW_LOWER ? down - 1 - blockIdx.x / across : blockIdx.x / across;
        if (s.a == s.b) row = (row + column + (s.a == UW_UPPER)) % down;
    }
    return {(int64_t)row * side, (int64_t)column * side};
}
