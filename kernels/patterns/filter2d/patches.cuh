// The way in and out of a tile that is a warp of quads wide. Each thread has a patch of it, one quad by ROWS.
#pragma once

#include "kernels/patterns/filter1d/window.cuh"

constexpr int WIDTH = WARP * QUAD;

// Across an edge it goes word by word. A lane tests each of its columns once, for all of its warp's rows.
template <int WARPS, int PITCH>
DEVICE void fetch_at_edge(quad *tile, const filtering &f, const float *image, corner from, int rows,
                          int quads) {
    constexpr int WORDS = PITCH * QUAD / WARP;
    int64_t columns[WORDS];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        columns[i] = source_of(from.column + i * WARP + threadIdx.x, f.across.length, f.border);
#pragma unroll 1
    for (int row = threadIdx.y; row < rows; row += WARPS) {
        int64_t source = source_of(from.row + row, f.down.length, f.border);
        const float *pixels = image + source * f.across.length;
        float *to = (float *)(tile + row * PITCH) + threadIdx.x;
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            if (i * WARP >= WIDTH && i * WARP + threadIdx.x >= quads * QUAD) break;
            if (source >= 0 && columns[i] >= 0)
                start_copy(to + i * WARP, pixels + columns[i]);
            else
                to[i * WARP] = 0;
        }
    }
}

// Each warp fetches every WARPS-th row. Most tiles touch no edge, and skip the tests. A warp's main copy
// starts LEAD quads in: it is much faster from a cache line's start to the start of a row of banks.
template <int WARPS, int PITCH, int LEAD = 0>
DEVICE void fetch_tile(quad *tile, const filtering &f, corner from, int rows, int quads) {
    int64_t height = f.down.length, width = f.across.length;
    const float *image = f.x + from.image * height * width;
    bool inside =
        from.row >= 0 && from.row + rows <= height && from.column >= 0 && from.column + quads * QUAD <= width;
    if (!inside) return fetch_at_edge<WARPS, PITCH>(tile, f, image, from, rows, quads);
    if (width % QUAD == 0 && phase_of(f.x) == 0) {
        const float *start = image + (from.row + threadIdx.y) * width + from.column;
        int body = LEAD + threadIdx.x, halo = (int)threadIdx.x < LEAD ? threadIdx.x : WARP + threadIdx.x;
        for (int row = threadIdx.y; row < rows; row += WARPS, start += WARPS * width) {
            start_copy(tile + row * PITCH + body, (const quad *)(start + body * QUAD));
            if (halo < quads) start_copy(tile + row * PITCH + halo, (const quad *)(start + halo * QUAD));
        }
        return;
    }
    for (int row = threadIdx.y; row < rows; row += WARPS) {
        const float *start = image + (from.row + row) * width + from.column;
        for (int i = threadIdx.x; i < quads * QUAD; i += WARP)
            start_copy((float *)(tile + row * PITCH) + i, start + i);
    }
}

template <int ROWS> DEVICE void store_patch(const filtering &f, corner at, const quad (&sums)[ROWS]) {
    int64_t row = at.row + threadIdx.y * ROWS, column = at.column + threadIdx.x * QUAD;
    float *y = f.y + (at.image * f.down.length + row) * f.across.length + column;
#pragma unroll
    for (int i = 0; i < ROWS; i++, y += f.across.length)
        if (row + i < f.down.length) store_quad(y, f.across.length - column, sums[i]);
}
