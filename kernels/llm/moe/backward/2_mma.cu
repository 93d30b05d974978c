// The same products in gemm's `mma` loop, on tiles of 128x128. Tokens are gathered on their way to shared
// memory: along M for the gradients of rows, and along K for those of the weights.
#include "device/gemm/mma_stages.cuh"
#include "device/ptx/cp_async.cuh"
#include "gradient.cuh"

constexpr int TILE = 2 * BOX;
constexpr int SHARED_BYTES = MMA_SHARED_BYTES<TILE, TILE>;

typedef float warp_sums[BOX / 16][BOX / 8][4];

// Fills BOXES boxes side by side from `column` on. `row_at(i)` gives NULL for a row of zeros.
template <int BOXES, typename Row>
DEVICE void request_boxes(uint32_t to, int column, int columns, const void *any_address, Row row_at) {
    constexpr int CHUNKS = BOX / 8, AT_ONCE = MMA_THREADS / CHUNKS;
    int own = threadIdx.x % CHUNKS;
#pragma unroll
    for (int first = 0; first < BOX; first += AT_ONCE) {
        int i = first + threadIdx.x / CHUNKS;
        const auto *row = row_at(i);
#pragma unroll
        for (int box = 0; box < BOXES; box++) {
            int mine = column + box * BOX + own * 8;
            bool is_inside = row && mine < columns;
            copy_chunk_async_if<false>(is_inside, to + box * BOX_BYTES + swizzled_offset(i, own),
                                       is_inside ? row + mine : any_address);
        }
    }
}

template <typename T>
DEVICE void store_tile(T *corner, int64_t pitch, int rows, int columns, warp_sums &sums) {
    int lane = threadIdx.x % WARP, row = corner_of_warp<BOX, BOX>().row + lane / 4;
    int column = corner_of_warp<BOX, BOX>().column + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < BOX / 8; i++)
#pragma unroll
        for (int j = 0; j < BOX / 8; j++)
            if (row + 8 * i < rows && column + 8 * j < columns)
                *(uint32_t *)(corner + (row + 8 * i) * pitch + column + 8 * j) =
                    pack_pair<T>(sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
}

template <typename T> __global__ void __launch_bounds__(MMA_THREADS) moe_rows_mma(row_product p, routing r) {
#if __CUDA_ARCH__ >= 800
    __shared__ const T *rows_of_a[TILE];
    wait_for_earlier_kernels();
    int columns = p.results.shape[1], depth = p.a.shape[1];
    matrix_tile at = tile_number(blockIdx.x, TILE, columns, TILE, TILE);
    row_tile tile = r.tiles[at.matrix];
    if (tile.rows == 0) return;
    int row = tile.first_row + threadIdx.x;
    rows_of_a[threadIdx.x] =
        threadIdx.x < tile.rows ? row_in<T>(p.a, p.gathers ? r.token_of_row[row] : row) : nullptr;
    __syncthreads();

    warp_sums sums = {};
    multiply_in_stages<true, false, T>(sums, depth, [&](uint32_t a, uint32_t b, int k) {
        for (int box = 0; box < TILE / BOX; box++)
            request_boxes<1>(a + box * BOX_BYTES, k, depth, r.starts,
                             [&](int i) { return rows_of_a[box * BOX + i]; });
        request_boxes<TILE / BOX>(b, at.column, columns, r.starts, [&](int i) {
            return k + i < depth ? row_in<T>(p.matrices, tile.expert, k + i) : nullptr;
        });
    });
    store_tile(row_in<T>(p.results, tile.first_row) + at.column, columns, tile.rows, columns - at.column,
               sums);
#endif
}

template <typename T>
__global__ void __launch_bounds__(MMA_THREADS) moe_outer_mma(outer_product p, routing r) {
#if __CUDA_ARCH__ >= 800
    wait_for_earlier_kernels();
    int rows = p.results.shape[1], columns = p.results.shape[2];
    matrix_tile at = tile_number(blockIdx.x, rows, columns, TILE, TILE);
    int first = r.starts[at.matrix], depth = r.starts[at.matrix + 1] - first;

    warp_sums sums = {};
    multiply_in_stages<false, false, T>(sums, depth, [&](uint32_t a, uint32_t b, int k) {
        request_boxes<TILE / BOX>(p.transposes ? b : a, p.transposes ? at.column : at.row, p.tokens.shape[1],
                                  r.starts, [&](int i) {
                                      int token = k + i < depth ? r.token_of_row[first + k + i] : -1;
                                      return token >= 0 ? row_in<T>(p.tokens, token) : nullptr;
                                  });
        request_boxes<TILE / BOX>(
            p.transposes ? a : b, p.transposes ? at.row : at.column, p.sorted.shape[1], r.starts,
            [&](int i) { return k + i < depth ? row_in<T>(p.sorted, first + k + i) : nullptr; });
    });
    store_tile(row_in<T>(p.results, at.matrix, at.row) + at.column, p.results.strides[1], rows - at.row,
               columns - at.column, sums);
#endif
}

template <typename T> static void by_rows(const uw_job *job, const row_product &p, routing r) {
    launch(job, moe_rows_mma<T>,
           {r.most_tiles * ceil_div(p.results.shape[1], TILE), MMA_THREADS, SHARED_BYTES}, p, r);
}

template <typename T> static void outer(const uw_job *job, const outer_product &p, routing r) {
    launch(job, moe_outer_mma<T>, {tiles_in(p.results, TILE, TILE), MMA_THREADS, SHARED_BYTES}, p, r);
}

template <typename T> static void run(const uw_job *job) {
    run_backward<T>(job, {by_rows<T>, outer<T>, TILE});
}

RUNG(moe_backward_mma) = {
    .name = "mma",
    .idea = "tokens are gathered along M for one kind of product, and along K for the other",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = SHARED_BYTES,
    .layouts = GRADIENT_LAYOUTS(UW_ALIGNED),
    .objection = has_rows_of_partial_chunks,
    .scratch_bytes = backward_scratch,
    .launch = EACH_HALF(run),
};
