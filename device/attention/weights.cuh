// From a warp's scores to the rounded weights that wgmma multiplies the values by.
#pragma once

#include "device/attention/softmax.cuh"
#include "device/ptx/wgmma_registers.cuh"

// `sums` are this lane's, before the rounding.
template <typename T, bool FOLDED, int TILES>
DEVICE void round_weights(four_fragments (&weights)[TILES / 2], float (&sums)[2],
                          const float (&scores)[TILES][4], const running_softmax &rows, float scale) {
    float exponentials[TILES][4];
    exponentiate<FOLDED>(exponentials, sums, scores, rows, scale);
#pragma unroll
    for (int step = 0; step < TILES / 2; step++) weights[step] = as_operand<T>(exponentials, step);
    wgmma_operands(weights);
}

// This lane's sum of one row's weights, as the product will see them.
template <typename T, int STEPS> DEVICE float rounded_sum(const four_fragments (&weights)[STEPS], int row) {
    float2 sums = {0, 0};
#pragma unroll
    for (int i = 0; i < 2 * STEPS; i++) {
        float2 pair = unpack_pair<T>(weights[i / 2].at[i % 2 * 2 + row]);
        sums.x += pair.x, sums.y += pair.y;
    }
    return sums.x + sums.y;
}

// Moves each peak by a hair, to where the heavy weights are just what they were rounded to. Returns what the
// outputs so far must be multiplied by.
template <typename T, int STEPS>
DEVICE row_factors adopt_rounding(running_softmax &rows, float (&sums)[2],
                                  const four_fragments (&weights)[STEPS]) {
    row_factors by;
#pragma unroll
    for (int row = 0; row < 2; row++) {
        bool is_heavy = sums[row] > rows.heavy[row];
        float gain = row_total(is_heavy ? rounded_sum<T>(weights, row) - sums[row] : 0);
        float heavy_sum = row_total(is_heavy ? sums[row] : FLT_MIN);
        float peak = rows.peak[row] - gain * fast_reciprocal(heavy_sum) * LOG2_E;
        by.at[row] = fast_exp2(rows.peak[row] - peak);
        rows.peak[row] = peak;
        rows.sum[row] *= by.at[row], sums[row] *= by.at[row];
    }
    return by;
}

constexpr float HEAVIEST = 0x1p15f; // f16 holds it, and so each weight of such a sum

// A lane's sum counts as heavy when it passes its quarter of a tile by the weight of some dozens of keys. The
// longer a row, the less one weight matters.
template <int TILES> DEVICE void raise_bars(running_softmax &rows, const float (&sums)[2]) {
    constexpr float KEYS = 40, OF_TILE = 0.25f + KEYS / (8 * TILES), OF_ROW = 1.0f / 128;
#pragma unroll
    for (int row = 0; row < 2; row++) {
        float bar = row_total(OF_TILE * sums[row] + OF_ROW * rows.sum[row]);
        rows.heavy[row] = fminf(fmaxf(rows.heavy[row], bar), HEAVIEST);
    }
}

// Online softmax that bets on the peaks of a job's `first` tile. Any shift gives the same result so long as
// nothing overflows, so most tiles need no maximum, no shuffles and no rescaled outputs. A warp that loses
// the bet raises its peaks, and weighs the tile again. A heavy weight that does not overflow is still not
// exactly 1, and its rounding would show in the output.
//
// `finish_products` waits for any that are adding to the outputs. Every warp calls it, since a warpgroup must
// reach each wgmma instruction together.
template <typename T, int TILES, int OUTPUT_TILES, typename Finish>
DEVICE void bet_on_peaks(four_fragments (&weights)[TILES / 2], running_softmax &rows,
                         const float (&scores)[TILES][4], float (&outputs)[OUTPUT_TILES][4], float scale,
                         bool first, Finish finish_products) {
    float sums[2];
    round_weights<T, true>(weights, sums, scores, rows, scale);
    bool is_heavy = __any_sync(ALL_LANES, sums[0] > rows.heavy[0] || sums[1] > rows.heavy[1]);
    finish_products();
    if (is_heavy) {
        if (!first) {
            row_factors by;
            if (__any_sync(ALL_LANES, sums[0] > HEAVIEST || sums[1] > HEAVIEST)) {
                by = raise_peaks<true>(rows, scores, scale);
                rows.heavy[0] *= by.at[0], rows.heavy[1] *= by.at[1];
                round_weights<T, true>(weights, sums, scores, rows, scale);
            } else {
                by = adopt_rounding<T>(rows, sums, weights);
            }
            scale_rows(outputs, by);
        }
        raise_bars<TILES>(rows, sums);
    }
    rows.sum[0] += sums[0], rows.sum[1] += sums[1];
}

// With masks there is no bet, and every tile raises the peaks. No product may be running.
template <typename T, bool FOLDED, int TILES, int OUTPUT_TILES>
DEVICE void weigh_scores(four_fragments (&weights)[TILES / 2], running_softmax &rows,
                         const float (&scores)[TILES][4], float (&outputs)[OUTPUT_TILES][4], float scale,
                         bool first) {
    if (first)
        raise_peaks<FOLDED>(rows = {}, scores, scale);
    else if (!FOLDED)
        scale_rows(outputs, raise_peaks<FOLDED>(rows, scores, scale));
    if constexpr (FOLDED) {
        bet_on_peaks<T>(weights, rows, scores, outputs, scale, first, [] {});
    } else {
        float sums[2];
        round_weights<T, FOLDED>(weights, sums, scores, rows, scale);
        rows.sum[0] += sums[0], rows.sum[1] += sums[1];
    }
}
