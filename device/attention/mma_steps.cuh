// The steps of attention on `mma`. A tile is rows of D 16-bit values in shared memory, on 128 bytes: queries,
// keys or values. A warp owns BANDS bands of 16 rows, and holds their scores and outputs as `mma` lays out
// its sums: sums[band][n][i] is row 16 * band + lane / 4 + 8 * (i / 2), column 8 * n + 2 * (lane % 4) + i
// % 2.
#pragma once

#include "device/attention/softmax.cuh"
#include "device/chunk.cuh"
#include "device/ptx/cp_async.cuh"
#include "device/ptx/mma.cuh"

template <int ROWS, int D> constexpr int TILE_BYTES = ROWS *D * 2;

// Where a 16-byte chunk of a row lies in a tile. Any 8 rows put one column's chunks in all 32 banks.
template <int D> DEVICE unsigned offset_in_tile(unsigned row, unsigned chunk_of_row) {
    static_assert(D >= 64 && (D & (D - 1)) == 0, "the swizzle permutes 8 chunks");
    return row * (2 * D) + (chunk_of_row ^ row % 8) * 16;
}

// Starts filling a tile from rows that start on 16-byte boundaries, `pitch` elements apart. The rest of the
// tile, from `rows` down and from `width` across, becomes zero without being read. L2 drops first the rows
// that are read ONCE.
template <int ROWS, int D, int THREADS, bool ONCE = false, typename T>
DEVICE void request_tile(uint32_t tile, const T *top, int64_t pitch, int rows, int width) {
    constexpr int ACROSS = D / 8, DOWN = THREADS / ACROSS;
    static_assert(ROWS % DOWN == 0, "every thread moves as many chunks");
    int first = threadIdx.x % THREADS / ACROSS, c = threadIdx.x % ACROSS;
    auto slot = [&](int down) {
        return tile + offset_in_tile<D>(first + down % 8, c) + down / 8 * TILE_BYTES<8, D>;
    };
    auto row_at = [&](int down) { return top + (first + down) * pitch; };
    auto copy = [](uint32_t to, const void *from) {
        ONCE ? copy_chunk_async_if<true>(true, to, from) : copy_chunk_async(to, from);
    };
    if (rows >= ROWS && width >= 8 * c + 8) {
#pragma unroll
        for (int down = 0; down < ROWS; down += DOWN) copy(slot(down), row_at(down) + 8 * c);
        return;
    }
    auto put = [&](int down, chunk values) {
        store_shared(tile + offset_in_tile<D>(first + down, c), values);
    };
    int down = 0, end = width > 8 * c ? min(rows, ROWS) - first : 0;
    if (width >= 8 * c + 8) {
        const T *from = row_at(0) + 8 * c;
#pragma unroll 1
        for (; down < end; down += DOWN, from += DOWN * pitch)
            copy(tile + offset_in_tile<D>(first + down, c), from);
    }
#pragma unroll 1
    for (; down < end; down += DOWN) put(down, load_within(row_at(down), 8 * c, width));
#pragma unroll 1
    for (; down < ROWS; down += DOWN) put(down, {});
}

// The 16x16 values at (row, column) of a tile, both multiples of 16. The fragments go down first.
template <int D, bool TRANSPOSED = false>
DEVICE four_fragments square_at(uint32_t tile, int row, int column) {
    unsigned lane = threadIdx.x % WARP, first = tile + offset_in_tile<D>(lane % 16, lane / 16);
    return load_fragments<TRANSPOSED>((first ^ column % 64 * 2) + 2 * (row * D + column / 64 * 64));
}

// scores += queries keys^T, for the first 8 * N rows of `keys`. `queries(band, column)` gives a square of
// them, from registers or from a tile.
template <typename T, int D, int BANDS, int N, typename Queries>
DEVICE void add_scores(float (&scores)[BANDS][N][4], Queries queries, uint32_t keys) {
#pragma unroll
    for (int column = 0; column < D; column += 16) {
        four_fragments q[BANDS];
#pragma unroll
        for (int band = 0; band < BANDS; band++) q[band] = queries(band, column);
#pragma unroll
        for (int n = 0; n < N; n += 2) {
            four_fragments k = square_at<D>(keys, 8 * n, column);
#pragma unroll
            for (int band = 0; band < BANDS; band++) {
                mma<T>(scores[band][n], q[band], k.at[0], k.at[2]);
                mma<T>(scores[band][n + 1], q[band], k.at[1], k.at[3]);
            }
        }
    }
}

// outputs += weights values, for the first 8 * N rows of `values`, and 8 * M columns from `column`, which is
// a multiple of 64.
template <typename T, int D, int BANDS, int M, int N>
DEVICE void add_values(float (&outputs)[BANDS][M][4], const float (&weights)[BANDS][N][4], uint32_t values,
                       int column = 0) {
#pragma unroll
    for (int n = 0; n < N; n += 2) {
        four_fragments w[BANDS];
#pragma unroll
        for (int band = 0; band < BANDS; band++) w[band] = as_operand<T>(weights[band], n / 2);
#pragma unroll
        for (int m = 0; m < M; m += 2) {
            four_fragments v = square_at<D, true>(values + 2 * column, 8 * n, 8 * m);
#pragma unroll
            for (int band = 0; band < BANDS; band++) {
                mma<T>(outputs[band][m], w[band], v.at[0], v.at[1]);
                mma<T>(outputs[band][m + 1], w[band], v.at[2], v.at[3]);
            }
        }
    }
}

// A warp rounds its outputs and writes `rows` rows of `width` to `row_at(r)`, on 16-byte boundaries. They
// pass through `tile`, 16 * BANDS rows that no other warp is using, so that each lane stores whole chunks.
template <typename T, int BANDS, int M, typename RowAt>
DEVICE void warp_store_rows(const float (&outputs)[BANDS][M][4], uint32_t tile, int rows, int width,
                            RowAt row_at) {
    char *staged = (char *)__cvta_shared_to_generic(tile);
    int lane = threadIdx.x % WARP;
    __syncwarp();
#pragma unroll
    for (int half = 0; half < 2 * BANDS; half++) {
#pragma unroll
        for (int m = 0; m < M; m++) {
            const float *pair = &outputs[half / 2][m][half % 2 * 2];
            *(uint32_t *)(staged + offset_in_tile<8 * M>(lane / 4, m) + half * TILE_BYTES<8, 8 * M> +
                          lane % 4 * 4) = pack_pair<T>(pair[0], pair[1]);
        }
    }
    __syncwarp();
#pragma unroll 2
    for (int row = lane / M; row < min(rows, 16 * BANDS); row += WARP / M)
        store_within<T>(row_at(row), lane % M * 8, width,
                        *(chunk *)(staged + offset_in_tile<8 * M>(row, lane % M)));
}
