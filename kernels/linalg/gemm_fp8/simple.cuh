// Shared tiles in f32, for any GPU. Each value is widened, and multiplied by its scale, as it is loaded.
#pragma once

#include "product.cuh"

constexpr int TILE = 64, DEPTH = 32, SIDE = 16, PER_SIDE = TILE / SIDE, THREADS = SIDE * SIDE;

// `scale_of(row)` points to a row's first scale.
template <typename T, typename ScaleOf>
DEVICE void load_tile(float (*to)[DEPTH + 1], matrix<const T> from, int64_t rows, int64_t k, int64_t depth,
                      int64_t scale_stride, ScaleOf scale_of) {
    k += threadIdx.x % DEPTH;
#pragma unroll 2
    for (int row = threadIdx.x / DEPTH; row < TILE; row += THREADS / DEPTH) {
        float value = 0;
        if (row < rows && k < depth)
            value =
                (float)at(from, row, k) * (IS_BF16<T> ? 1 : scale_of(row)[k / SCALE_BLOCK * scale_stride]);
        to[row][threadIdx.x % DEPTH] = value;
    }
}

template <typename T> __global__ void simple_product(product p, matrix<const T> a, matrix<const T> b) {
    __shared__ float of_a[TILE][DEPTH + 1], of_b[TILE][DEPTH + 1];
    wait_for_earlier_kernels();
    group_tile tile = find_tile<TILE, TILE>(p, blockIdx.x);
    if (tile.group < 0) return;
    int64_t first_row = tile.first_row + tile.at.row, rows = tile.size - tile.at.row,
            columns = p.n - tile.at.column;
    a.data += first_row * a.row_stride;
    b.data += (tile.group * p.n + tile.at.column) * b.row_stride;

    int down = threadIdx.x / SIDE, across = threadIdx.x % SIDE;
    float sums[PER_SIDE][PER_SIDE] = {};
    for (int64_t k = 0; k < p.k; k += DEPTH) {
        load_tile(of_a, a, rows, k, p.k, p.of_a.k_stride,
                  [&](int i) { return scale_of_row(p, first_row + i); });
        load_tile(of_b, b, columns, k, p.k, p.of_b.k_stride,
                  [&](int j) { return scale_of_column(p, tile.group, tile.at.column + j); });
        __syncthreads();
        if (down < rows && across < columns)
#pragma unroll 4
            for (int step = 0; step < DEPTH; step++)
#pragma unroll
                for (int i = 0; i < PER_SIDE * PER_SIDE; i++)
                    sums[i / PER_SIDE][i % PER_SIDE] +=
                        of_a[down + i / PER_SIDE * SIDE][step] * of_b[across + i % PER_SIDE * SIDE][step];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PER_SIDE * PER_SIDE; i++) {
        int row = down + i / PER_SIDE * SIDE, column = across + i % PER_SIDE * SIDE;
        if (row < rows && column < columns)
            at(p.d, first_row + row, tile.at.column + column) = sums[i / PER_SIDE][i % PER_SIDE];
    }
}

template <typename T> static void run(const uw_job *job) {
    product p = product_of(job);
    auto operand = [&](int t) { return matrix<const T>{data<T>(job, t), job->tensors[t].strides[0], 1}; };
    launch(job, simple_product<T>, {most_tiles(p, TILE, TILE), THREADS}, p, operand(A), operand(B));
}

#define SIMPLE_LAYOUTS                                                                                       \
    { UW_ROWS, UW_ROWS, UW_ROWS, UW_STRIDED, UW_STRIDED, UW_DENSE }
