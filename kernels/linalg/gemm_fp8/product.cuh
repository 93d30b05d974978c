// A product with scales and groups as kernels see it, and how a warp finds the tile that has a given number.
#pragma once

#include "device/fp8.cuh"
#include "device/gemm/problem.cuh"
#include "device/rung.cuh"
#include "device/scan.cuh"
#include "product.h"

// An axis with one scale for all has the stride 0.
struct scales {
    const float *data;
    int64_t group_stride, row_stride, k_stride;
};

struct product {
    matrix<bf16> d;
    int64_t rows, n, k, capacity;
    const int *sizes;
    int groups;
    scales of_a, of_b;
    bool b_has_row_scales; // they do not change along K, so they can wait until the end
    unsigned *bad_data;
};

static inline scales scales_of(const uw_tensor &t) {
    auto stride = [&](int axis) { return axis >= 0 && t.shape[axis] > 1 ? t.strides[axis] : 0; };
    return {(const float *)t.data, stride(t.rank - 3), stride(t.rank - 2), stride(t.rank - 1)};
}

static inline product product_of(const uw_job *job) {
    const uw_tensor *t = job->tensors;
    return {{data<bf16>(job, D), t[D].strides[0], 1},
            t[D].shape[0],
            t[D].shape[1],
            t[A].shape[1],
            (int64_t)job->options[CAPACITY],
            data<int>(job, SIZES),
            t[SIZES].dtype ? (int)t[SIZES].shape[0] : 1,
            scales_of(t[SCALE_A]),
            scales_of(t[SCALE_B]),
            t[SCALE_B].shape[1] == t[D].shape[1] && t[D].shape[1] > 1,
            job->bad_data};
}

// Past the edge, these give the last row's or column's scale.
DEVICE const float *scale_of_row(const product &p, int64_t row) {
    return p.of_a.data + min(row, p.rows - 1) * p.of_a.row_stride;
}

DEVICE const float *scale_of_column(const product &p, int group, int64_t column) {
    column = min(column, p.n - 1);
    return p.of_b.data + group * p.of_b.group_stride +
           (p.b_has_row_scales ? column : column / SCALE_BLOCK) * p.of_b.row_stride;
}

// The host does not know the sizes. Each group may end in a partial tile, so this many are always enough.
static inline int64_t most_tiles(const product &p, int bm, int bn) {
    int64_t down =
        p.capacity ? p.groups * ceil_div(p.capacity, bm) : ceil_div(p.rows, bm) + (p.sizes ? p.groups : 0);
    return down * ceil_div(p.n, bn);
}

struct group_tile {
    int group;               // or -1 past the last tile
    int64_t first_row, size; // of the group
    origin at;               // in the group
};

// A group's part of d, as a product of its own.
DEVICE gemm<bf16> outputs_of(const product &p, int64_t first_row, int64_t size) {
    return {.d = {&at(p.d, first_row, 0), p.d.row_stride, 1}, .m = size, .n = p.n};
}

// Tiles are numbered group by group. A whole warp makes the call, and looks at 32 groups at a time.
template <int BM, int BN> DEVICE group_tile find_tile(const product &p, unsigned number) {
    constexpr int BAND_ROWS = 2048;
    auto in_group = [&](int group, int64_t first_row, int64_t size, unsigned tile) {
        return group_tile{group, first_row, size,
                          tile_in_bands(outputs_of(p, 0, size), tile, BM, BN, BAND_ROWS / BM)};
    };
    unsigned across = ceil_div(p.n, BN);
    if (!p.sizes)
        return number < ceil_div(p.rows, BM) * across ? in_group(0, 0, p.rows, number) : group_tile{-1};

    int64_t rows_before = 0;
    for (int first = 0; first < p.groups; first += WARP) {
        int group = first + threadIdx.x % WARP, given = group < p.groups ? p.sizes[group] : 0;
        prefix<int64_t> rows = warp_prefix<plus<int64_t>>((int64_t)max(given, 0), (int64_t)0);
        int64_t start = p.capacity ? group * p.capacity : min(rows_before + rows.before, p.rows);
        int size = min((int64_t)max(given, 0), p.capacity ? p.capacity : p.rows - start);
        if (size != given) report_bad_data(p.bad_data, UW_BAD_OFFSETS);

        prefix<unsigned> tiles = warp_prefix<plus<unsigned>>(((unsigned)size + BM - 1) / BM * across, 0u);
        if (number < tiles.total) {
            int lane = __popc(__ballot_sync(ALL_LANES, tiles.before <= number)) - 1;
            return in_group(first + lane, __shfl_sync(ALL_LANES, start, lane),
                            __shfl_sync(ALL_LANES, size, lane),
                            number - __shfl_sync(ALL_LANES, tiles.before, lane));
        }
        number -= tiles.total;
        rows_before += rows.total;
    }
    return {-1};
}
