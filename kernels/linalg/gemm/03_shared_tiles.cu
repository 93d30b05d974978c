// Each value was fetched from global memory by 32 threads of the block. Now the block fetches a tile of a and
// one of b once, into shared memory, and steps along K tile by tile. A thread still owns one output.
#include "gemm.cuh"

constexpr int TILE = 32, THREADS = TILE * TILE;

template <typename T> __global__ void __launch_bounds__(THREADS) gemm_shared_tiles(gemm<T> g) {
    __shared__ float a[TILE][TILE + 1], b[TILE][TILE + 1];
    origin tile = tile_in_row_order(g, blockIdx.x, TILE, TILE);
    int row = threadIdx.x / TILE, column = threadIdx.x % TILE;
    float sum = 0;
    for (int64_t first = 0; first < g.k; first += TILE) {
        load_tile<TILE, THREADS>(a, g.a, tile.row, first, g.k);
        load_tile<TILE, THREADS>(b, g.b, tile.column, first, g.k);
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a[k][row] * b[k][column];
        __syncthreads();
    }
    write_output(g, tile.row + row, tile.column + column, sum);
}

template <typename T> static void run(const uw_job *job) {
    gemm<T> g = gemm_of<T>(job);
    gemm_shared_tiles<<<count_tiles(g, TILE, TILE), THREADS, 0, job->stream>>>(g);
}

RUNG(gemm_shared_tiles) = {
    .name = "shared_tiles",
    .idea = "tiles of a and b in shared memory",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_MATRIX, UW_MATRIX},
    .objection = is_not_plain,
    .launch = EACH_FLOAT(run),
};
