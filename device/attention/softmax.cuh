// Online softmax on the sums of mma or wgmma, which lie in registers alike. A warp holds 16 rows as tiles of
// 16x8. Lane l has elements 0 and 1 of each tile in row l / 4, and 2 and 3 in the row 8 below, so four lanes
// share a row.
#pragma once

#include "device/ptx/math.cuh"
#include "device/ptx/mma.cuh"

#include <float.h>

DEVICE int fragment_row(int element) { return threadIdx.x % WARP / 4 + element / 2 * 8; }
DEVICE int fragment_column(int tile, int element) { return tile * 8 + threadIdx.x % 4 * 2 + element % 2; }

// For each of a lane's two rows: the largest scaled score so far, and this lane's share of the sum of
// exp(score - peak). Starting at a finite peak keeps a row with no visible key from computing inf - inf.
struct running_softmax {
    float peak[2] = {-FLT_MAX, -FLT_MAX}, sum[2] = {0, 0};
    float exact_squares[2] = {0, 0}, rounded_squares[2] = {0, 0}; // see note_rounding
};

struct row_factors {
    float at[2];
};

// If FOLDED, scores are bare products, and one fused multiply-add applies the positive `scale`, changes to
// base 2 and subtracts the peak. Otherwise they are scaled already, and may be as low as a mask can make
// them.

// Takes these scores into the peaks, and returns what the outputs so far must be multiplied by.
template <bool FOLDED, int TILES>
DEVICE row_factors raise_peaks(running_softmax &rows, const float (&scores)[TILES][4], float scale) {
    row_factors shrink;
#pragma unroll
    for (int row = 0; row < 2; row++) {
        float left = scores[0][2 * row], right = scores[0][2 * row + 1];
#pragma unroll
        for (int tile = 1; tile < TILES; tile++)
            left = fmaxf(left, scores[tile][2 * row]), right = fmaxf(right, scores[tile][2 * row + 1]);
        float peak = fmaxf(left, right);
        peak = fmaxf(peak, __shfl_xor_sync(ALL_LANES, peak, 1));
        peak = fmaxf(peak, __shfl_xor_sync(ALL_LANES, peak, 2));
        peak = fmaxf(rows.peak[row], FOLDED ? peak * (scale * LOG2_E) : peak);
        shrink.at[row] = fast_exp2((rows.peak[row] - peak) * (FOLDED ? 1 : LOG2_E));
        rows.peak[row] = peak;
        rows.sum[row] *= shrink.at[row];
    }
    return shrink;
}

// weights = exp(score - peak), with this lane's sum of them in each row. The weights may be the scores.
template <bool FOLDED, int TILES>
DEVICE void exponentiate(float (&weights)[TILES][4], float (&sums)[2], const float (&scores)[TILES][4],
                         const running_softmax &rows, float scale) {
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) {
        int row = i % 4 / 2;
        float score = scores[i / 4][i % 4], peak = rows.peak[row];
        float weight = fast_exp2(FOLDED ? fmaf(score, scale * LOG2_E, -peak) : (score - peak) * LOG2_E);
        weights[i / 4][i % 4] = weight;
        sums[row] = i == 2 * row ? weight : sums[row] + weight;
    }
}

// Both steps, which turn the scores into weights.
template <bool FOLDED, int TILES>
DEVICE row_factors update_softmax(running_softmax &rows, float (&scores)[TILES][4], float scale = 1) {
    row_factors shrink = raise_peaks<FOLDED>(rows, scores, scale);
    float sums[2];
    exponentiate<FOLDED>(scores, sums, scores, rows, scale);
    rows.sum[0] += sums[0], rows.sum[1] += sums[1];
    return shrink;
}

template <int TILES> DEVICE void scale_rows(float (&outputs)[TILES][4], row_factors by) {
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) outputs[i / 4][i % 4] *= by.at[i % 4 / 2];
}

// Tiles 2 step and 2 step + 1, rounded to T, are the left operand of the next product as they lie.
template <typename T, int TILES> DEVICE four_fragments as_operand(const float (&sums)[TILES][4], int step) {
    const float *left = sums[2 * step], *right = sums[2 * step + 1];
    return {pack_pair<T>(left[0], left[1]), pack_pair<T>(left[2], left[3]), pack_pair<T>(right[0], right[1]),
            pack_pair<T>(right[2], right[3])};
}

DEVICE float row_total(float share) {
    share += __shfl_xor_sync(ALL_LANES, share, 1);
    return share + __shfl_xor_sync(ALL_LANES, share, 2);
}

// What the outputs must be multiplied by, and the log-sum-exp: 0 and -infinity for a row that saw nothing.
struct softmax_result {
    row_factors normaliser;
    float lse[2];
};

template <bool FOLDED> DEVICE softmax_result finish_softmax(const running_softmax &rows) {
    softmax_result result;
#pragma unroll
    for (int row = 0; row < 2; row++) {
        float sum = row_total(rows.sum[row]);
        result.normaliser.at[row] = sum == 0 ? 0 : fast_reciprocal(sum);
        result.lse[row] = rows.peak[row] * (FOLDED ? 1 / LOG2_E : 1) + __logf(sum);
    }
    return result;
}
