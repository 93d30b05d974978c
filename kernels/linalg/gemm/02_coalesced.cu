// Swap x and y. The lanes of a warp now share a row and take neighbouring columns: one load from a serves
// them all, and their loads from b coalesce.
#include "gemm.cuh"

constexpr int TILE = 32;

template <typename T> __global__ void gemm_coalesced(gemm<T> g) {
    origin tile = tile_in_row_order(g, blockIdx.x, TILE, TILE);
    int64_t row = tile.row + threadIdx.y, column = tile.column + threadIdx.x;
    if (row >= g.m || column >= g.n) return;
    float sum = 0;
    for (int64_t k = 0; k < g.k; k++)
        sum += (float)g.a.data[row * g.a.pitch + k] * (float)g.b.data[k * g.b.pitch + column];
    write_output(g, row, column, sum);
}

template <typename T> static void run(const uw_job *job) {
    gemm<T> g = gemm_of<T>(job);
    gemm_coalesced<<<count_tiles(g, TILE, TILE), dim3(TILE, TILE), 0, job->stream>>>(g);
}

RUNG(gemm_coalesced) = {
    .name = "coalesced",
    .idea = "a warp takes neighbouring columns",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_ROWS},
    .objection = is_not_plain,
    .launch = EACH_FLOAT(run),
};
