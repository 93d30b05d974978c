// The end of a tensor-core GEMM. A warp holds a band of 16 rows of d as 16x8 tiles, laid out as `mma` says.
#pragma once

#include "device/gemm/problem.cuh"

DEVICE origin first_sum_of_lane(origin band) {
    unsigned lane = threadIdx.x % WARP;
    return {band.row + lane / 4, band.column + lane % 4 * 2};
}

template <typename T> DEVICE float2 load_pair(const T *from) {
    return unpack_pair<T>(*(const uint32_t *)from);
}
DEVICE float2 load_pair(const float *from) { return *(const float2 *)from; }

// Turns sums into outputs. It stores nothing, so that the loads of c can all be in flight together.
template <typename T, int TILES>
DEVICE void scale_and_add_c(const gemm<T> &g, origin band, float (&sums)[TILES][4]) {
    if (g.alpha != 1) {
#pragma unroll
        for (int i = 0; i < 4 * TILES; i++) sums[i / 4][i % 4] *= g.alpha;
    }
    if (!g.c.data) return;
    origin first = first_sum_of_lane(band);
    int columns = min(g.n - first.column, (int64_t)8 * TILES);
    const T *bias = g.c.data + first.column;
    if (g.c.row_stride == 0 && g.c.column_stride == 1 && (uintptr_t)bias % (2 * sizeof(T)) == 0 &&
        columns > 8 * TILES - 7) {
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            float2 pair = load_pair(bias + 8 * tile);
#pragma unroll
            for (int i = 0; i < 4; i++) sums[tile][i] += g.beta * (i % 2 ? pair.y : pair.x);
        }
        return;
    }
    if (first.row >= g.m) return;
    const T *c = &at(g.c, first.row, first.column);
    int64_t down = first.row + 8 < g.m ? 8 * g.c.row_stride : 0; // a row past the edge is never stored
#pragma unroll
    for (int tile = 0; tile < TILES; tile++, c += 8 * g.c.column_stride) {
        if (tile % 4 == 0 && 8 * tile >= columns) break; // also caps the loads, and registers, in flight
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (8 * tile + i % 2 < columns)
                sums[tile][i] += g.beta * (float)c[i / 2 * down + i % 2 * g.c.column_stride];
    }
}

// Straight from registers: a warp writes 16 bytes in each of 8 rows at a time.
template <typename T, int TILES>
DEVICE void store_band(const gemm<T> &g, origin band, float (&outputs)[TILES][4]) {
    origin first = first_sum_of_lane(band);
    int columns = min(g.n - first.column, (int64_t)8 * TILES);
#pragma unroll
    for (int half = 0; half < 2; half++) {
        if (first.row + 8 * half >= g.m) break;
        T *d = g.d.data + (first.row + 8 * half) * g.d.row_stride + first.column;
        bool pairs = (uintptr_t)d % 4 == 0 && columns > 8 * (TILES - 1) + 1;
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            uint32_t pair = pack_pair<T>(outputs[tile][2 * half], outputs[tile][2 * half + 1]);
            if (pairs) *(uint32_t *)(d + 8 * tile) = pair;
            if (!pairs && 8 * tile < columns) *(uint16_t *)(d + 8 * tile) = pair;
            if (!pairs && 8 * tile + 1 < columns) *(uint16_t *)(d + 8 * tile + 1) = pair >> 16;
        }
    }
}
