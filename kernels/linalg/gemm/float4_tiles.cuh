// f32 tiles that move four values at a time: from global memory to registers, from there to shared memory as
// tile[k][outer], and at the end from a thread's sums to d.
#pragma once

#include "device/chunk.cuh"
#include "device/gemm/fused.cuh"
#include "device/gemm/warp_tiles.cuh"
#include "gemm.cuh"

// One thread's share of an OUTER x BK tile on its way in.
template <bool ALONG_K, int OUTER, int BK, int THREADS> struct courier {
    static constexpr int PER_ROW = (ALONG_K ? BK : OUTER) / 4, ROW_STEP = THREADS / PER_ROW;
    static constexpr int LOADS = OUTER * BK / 4 / THREADS;
    const float *next;
    int outer_left; // from this thread's first value to the operand's edge
    chunk carried[LOADS] = {};
};

#define COURIER_TEMPLATE template <bool ALONG_K, int OUTER, int BK, int THREADS>
#define COURIER courier<ALONG_K, OUTER, BK, THREADS>

COURIER_TEMPLATE DEVICE int first_row(const COURIER &) { return threadIdx.x / COURIER::PER_ROW; }
COURIER_TEMPLATE DEVICE int first_column(const COURIER &) { return threadIdx.x % COURIER::PER_ROW * 4; }

COURIER_TEMPLATE DEVICE void start_at(COURIER &c, const operand<float> &of, int64_t outer) {
    c.next = of.data + first_row(c) * of.pitch + first_column(c) + (ALONG_K ? outer * of.pitch : outer);
    c.outer_left = min(of.outer - outer, (int64_t)OUTER) - (ALONG_K ? first_row(c) : first_column(c));
}

// Whether each chunk of a tile lies wholly inside the operand or wholly outside, as far as `outer` goes.
template <int OUTER> DEVICE bool has_whole_chunks(const operand<float> &of, int64_t outer) {
    return of.along_k || of.outer % 4 == 0 || outer + OUTER <= of.outer;
}

// Loads the next tile along K. With WHOLE chunks and a whole step of K, it is enough to skip the chunks
// outside: what they would have fed is never written.
template <bool WHOLE, bool ALONG_K, int OUTER, int BK, int THREADS>
DEVICE void fetch(COURIER &c, const operand<float> &of, int k_left) {
#pragma unroll
    for (int i = 0; i < COURIER::LOADS; i++) {
        const float *from = c.next + i * COURIER::ROW_STEP * of.pitch;
        int rows = ALONG_K ? c.outer_left : k_left - first_row(c);
        int columns = ALONG_K ? k_left - first_column(c) : c.outer_left;
        if (!WHOLE)
            c.carried[i] = load_within(from, 0, i * COURIER::ROW_STEP < rows ? columns : 0);
        else if (c.outer_left > (ALONG_K ? i * COURIER::ROW_STEP : 0))
            c.carried[i] = *(const chunk *)from;
    }
    c.next += ALONG_K ? BK : BK * of.pitch;
}

COURIER_TEMPLATE DEVICE void deliver(const COURIER &c, float (&tile)[BK][OUTER + PADDING]) {
#pragma unroll
    for (int i = 0; i < COURIER::LOADS; i++) {
        int row = first_row(c) + i * COURIER::ROW_STEP, column = first_column(c);
        if constexpr (ALONG_K)
            for (int j = 0; j < 4; j++) tile[column + j][row] = unpack<float>(c.carried[i]).at[j];
        else
            *(chunk *)&tile[row][column] = c.carried[i];
    }
}

#undef COURIER
#undef COURIER_TEMPLATE

template <typename OfA, typename OfB>
DEVICE void fetch_both(OfA &a, OfB &b, const gemm<float> &g, bool whole, int64_t k_left, int bk) {
    if (whole && k_left >= bk) {
        fetch<true>(a, g.a, bk);
        fetch<true>(b, g.b, bk);
    } else {
        fetch<false>(a, g.a, min(k_left, (int64_t)bk));
        fetch<false>(b, g.b, min(k_left, (int64_t)bk));
    }
}

// A thread reads its own outputs back, in a rolled loop, so that the formulas take no register from the sums.
template <int ROW_SPACING, int COLUMN_SPACING, int TM, int TN>
DEVICE void activate_runs(const gemm<float> &g, origin first) {
#pragma unroll 1
    for (int n = 0; n < TM * TN; n++) {
        int i = n / TN, j = n % TN;
        int64_t row = first.row + i / 4 * ROW_SPACING + i % 4,
                column = first.column + j / 4 * COLUMN_SPACING + j % 4;
        if (row >= g.m || column >= g.n) continue;
        float value[1][1] = {{at(g.d, row, column)}};
        activate_all<float>(g.activation, value);
        at(g.d, row, column) = value[0][0];
    }
}

template <int ROW_SPACING, int COLUMN_SPACING, int TM, int TN>
DEVICE void write_runs(const gemm<float> &g, origin first, float (&sums)[TM][TN]) {
    int columns = min(g.n - first.column, (int64_t)INT32_MAX);
#pragma unroll
    for (int i = 0; i < TM; i++) {
        int64_t row = first.row + i / 4 * ROW_SPACING + i % 4;
        if (row >= g.m) break;
#pragma unroll
        for (int j = 0; j < TN; j++) sums[i][j] *= g.alpha;
        if (g.c.data) {
            const float *c = &at(g.c, row, first.column);
#pragma unroll
            for (int j = 0; j < TN; j++)
                if (int column = j / 4 * COLUMN_SPACING + j % 4; column < columns)
                    sums[i][j] += g.beta * c[column * g.c.column_stride];
        }
        float *d = g.d.data + row * g.d.row_stride + first.column;
        if (phase_of(d) == 0 && (TN / 4 - 1) * COLUMN_SPACING + 4 <= columns) {
#pragma unroll
            for (int j = 0; j < TN; j += 4)
                store_chunk(d + j / 4 * COLUMN_SPACING,
                            pack<float>({sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]}));
        } else {
#pragma unroll
            for (int j = 0; j < TN; j++)
                if (int column = j / 4 * COLUMN_SPACING + j % 4; column < columns) d[column] = sums[i][j];
        }
    }
    if (g.activation) activate_runs<ROW_SPACING, COLUMN_SPACING, TM, TN>(g, first);
}
