// The same promotion on AMD's matrix cores. A block takes 128x128 outputs, and one scale's worth of K at a
// time. Each of its four wavefronts takes a quarter, as 4x4 MFMA tiles. This is the one kernel that uses all
// 64 lanes as one.
#include "device/chunk.cuh"
#include "device/hip/mfma.cuh"
#include "product.cuh"

constexpr int TILE = 128, QUARTER = TILE / 2, TILES = QUARTER / MFMA_SIDE, THREADS = 4 * WAVE;
constexpr int ROW_CHUNKS = SCALE_BLOCK / sizeof(chunk), LOADS = TILE * ROW_CHUNKS / THREADS;

// The padding puts the runs of 16 rows, which are read together, into different banks.
typedef uint64_t stage[TILE][SCALE_BLOCK / MFMA_RUN + 1];

struct share_of_stage {
    chunk at[LOADS];
};

DEVICE share_of_stage fetch(matrix<const uint8_t> from, int64_t first_row, int64_t rows, int64_t k,
                            int64_t depth) {
    share_of_stage mine = {};
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        int64_t number = i * THREADS + threadIdx.x, row = first_row + number / ROW_CHUNKS;
        if (row < rows)
            mine.at[i] = load_within(&at(from, row, 0), k + number % ROW_CHUNKS * sizeof(chunk), depth);
    }
    return mine;
}

DEVICE void put(stage &to, const share_of_stage &mine) {
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        int number = i * THREADS + threadIdx.x;
        uint64_t *runs = &to[number / ROW_CHUNKS][number % ROW_CHUNKS * 2];
        runs[0] = joined_words(as_fnuz(mine.at[i].x), as_fnuz(mine.at[i].y));
        runs[1] = joined_words(as_fnuz(mine.at[i].z), as_fnuz(mine.at[i].w));
    }
}

DEVICE mfma_sums multiply_block(const stage &a, int row, const stage &b, int column, int lane) {
    mfma_sums sums = {};
#pragma unroll
    for (int k = 0; k < SCALE_BLOCK; k += MFMA_DEPTH) {
        int run = (k + mfma_first_k(lane)) / MFMA_RUN;
        sums = mfma(a[row + mfma_line(lane)][run], b[column + mfma_line(lane)][run], sums);
    }
    return sums;
}

static __global__ void __launch_bounds__(THREADS)
    product_by_mfma(product p, matrix<const uint8_t> a, matrix<const uint8_t> b) {
    __shared__ stage of_a, of_b;
    __shared__ float scales_of_a[TILE], scales_of_b[TILE];
    origin tile = find_tile<TILE, TILE>(p, blockIdx.x).at;
    int lane = threadIdx.x % WAVE, top = threadIdx.x / WAVE / 2 * QUARTER,
        left = threadIdx.x / WAVE % 2 * QUARTER;
    mfma_sums totals[TILES][TILES] = {};

    share_of_stage next_a = fetch(a, tile.row, p.rows, 0, p.k), next_b = fetch(b, tile.column, p.n, 0, p.k);
    for (int64_t k = 0; k < p.k; k += SCALE_BLOCK) {
        put(of_a, next_a);
        put(of_b, next_b);
        if (int i = threadIdx.x; i < TILE) {
            scales_of_a[i] = scale_of_row(p, tile.row + i)[k / SCALE_BLOCK * p.of_a.k_stride];
            scales_of_b[i] = scale_of_column(p, 0, tile.column + i)[k / SCALE_BLOCK * p.of_b.k_stride];
        }
        __syncthreads();
        next_a = fetch(a, tile.row, p.rows, k + SCALE_BLOCK, p.k); // in flight during the products
        next_b = fetch(b, tile.column, p.n, k + SCALE_BLOCK, p.k);
#pragma unroll
        for (int t = 0; t < TILES * TILES; t++) {
            int row = top + t / TILES * MFMA_SIDE, column = left + t % TILES * MFMA_SIDE;
            mfma_sums sums = multiply_block(of_a, row, of_b, column, lane);
            float of_column = scales_of_b[column + mfma_line(lane)] * STANDARD_OVER_FNUZ * STANDARD_OVER_FNUZ;
#pragma unroll
            for (int s = 0; s < MFMA_SUMS; s++)
                totals[t / TILES][t % TILES][s] +=
                    sums[s] * (scales_of_a[row + mfma_row_of_sum(lane, s)] * of_column);
        }
        __syncthreads();
    }
#pragma unroll
    for (int t = 0; t < TILES * TILES; t++)
#pragma unroll
        for (int s = 0; s < MFMA_SUMS; s++) {
            int64_t row = tile.row + top + t / TILES * MFMA_SIDE + mfma_row_of_sum(lane, s);
            int64_t column = tile.column + left + t % TILES * MFMA_SIDE + mfma_line(lane);
            if (row < p.rows && column < p.n) at(p.d, row, column) = totals[t / TILES][t % TILES][s];
        }
}

static void run(const uw_job *job) {
    product p = product_of(job);
    auto operand = [&](int t) {
        return matrix<const uint8_t>{data<uint8_t>(job, t), job->tensors[t].strides[0], 1};
    };
    launch(job, product_by_mfma, {most_tiles(p, TILE, TILE), THREADS}, p, operand(A), operand(B));
}

RUNG(gemm_fp8_mfma) = {
    .name = "mfma",
    .idea = "AMD's matrix cores, with each block's sum promoted",
    .architectures = UW_GFX942,
    .layouts = {UW_ROWS, UW_ROWS | UW_ALIGNED, UW_ROWS | UW_ALIGNED},
    .launch = {[UW_E4M3] = run},
};
