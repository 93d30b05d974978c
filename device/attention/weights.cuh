// From a warp's scores to the rounded weights that wgmma multiplies the values by.
#pragma once

#include "device/attention/softmax.cuh"
#include "device/ptx/wgmma_registers.cuh"

// What one lane's weights of a tile come to, for each row, before they are rounded.
struct tile_weights {
    float sum[2], heaviest[2];
};

template <typename T, bool FOLDED, int TILES>
DEVICE tile_weights round_weights(four_fragments (&weights)[TILES / 2], const float (&scores)[TILES][4],
                                  const running_softmax &rows, float scale) {
    float exact[TILES][4];
    tile_weights tile;
    exponentiate<FOLDED>(exact, tile.sum, scores, rows, scale);
#pragma unroll
    for (int step = 0; step < TILES / 2; step++) weights[step] = as_operand<T>(exact, step);
    wgmma_operands(weights);
#pragma unroll
    for (int row = 0; row < 2; row++) {
        // Positive floats are in the order of their bits, and one instruction compares three ints.
        int bits = 0;
#pragma unroll
        for (int i = 0; i < TILES; i++)
            bits = max(bits, max(__float_as_int(exact[i][2 * row]), __float_as_int(exact[i][2 * row + 1])));
        tile.heaviest[row] = __int_as_float(bits);
    }
    return tile;
}

// Notes by how much the heaviest weights were rounded. Each counts by its square, as its error does. The
// `first` tile set the peaks, so it is rounded as the usual softmax would, and needs no correction.
template <typename T>
DEVICE void note_rounding(running_softmax &rows, const float (&heaviest)[2], bool first) {
    float2 pair = unpack_pair<T>(pack_pair<T>(heaviest[0], heaviest[1]));
    float rounded[2] = {pair.x, pair.y};
#pragma unroll
    for (int row = 0; row < 2; row++) {
        rows.exact_squares[row] += heaviest[row] * heaviest[row];
        rows.rounded_squares[row] += heaviest[row] * (first ? heaviest[row] : rounded[row]);
    }
}

// finish_softmax after a bet. A row's greatest weight was not exactly 1, so its rounding is divided out. That
// also moves what the values have in common, so a weight with less of the row gets less of the correction.
DEVICE softmax_result finish_bet(const running_softmax &rows) {
    constexpr float SHARE_FOR_HALF = 1.0f / 8;
    softmax_result result = finish_softmax<true>(rows);
#pragma unroll
    for (int row = 0; row < 2; row++) {
        float &by = result.normaliser.at[row];
        float exact = row_total(rows.exact_squares[row]) * by * by + FLT_MIN, share = exact * rsqrtf(exact);
        float gained = row_total(rows.rounded_squares[row] - rows.exact_squares[row]) * by * by;
        by -= by * gained * fast_reciprocal(share * (share + SHARE_FOR_HALF));
    }
    return result;
}

// Online softmax that bets on the peaks of a job's first tile. Any shift gives the same result so long as
// nothing overflows, so most tiles need no shuffles and no rescaled outputs. A warp that loses the bet raises
// its peaks, and weighs the tile again.
//
// `finish_products` waits for any that are adding to the outputs. Every warp calls it, since a warpgroup must
// reach each wgmma instruction together. A branch must come before it, or ptxas moves the wait ahead of the
// exponentials.
template <typename T, int TILES, int OUTPUT_TILES, typename Finish>
DEVICE void bet_on_peaks(four_fragments (&weights)[TILES / 2], running_softmax &rows,
                         const float (&scores)[TILES][4], float (&outputs)[OUTPUT_TILES][4], float scale,
                         bool first, Finish finish_products) {
    constexpr float HEAVIEST = 0x1p15f; // f16 holds it
    tile_weights tile = round_weights<T, true>(weights, scores, rows, scale);
    bool has_lost = __any_sync(ALL_LANES, fmaxf(tile.heaviest[0], tile.heaviest[1]) > HEAVIEST);
    row_factors shrink;
    if (has_lost) {
        shrink = raise_peaks<true>(rows, scores, scale);
#pragma unroll
        for (int row = 0; row < 2; row++) {
            rows.exact_squares[row] *= shrink.at[row] * shrink.at[row];
            rows.rounded_squares[row] *= shrink.at[row] * shrink.at[row];
        }
        tile = round_weights<T, true>(weights, scores, rows, scale);
    }
    note_rounding<T>(rows, tile.heaviest, first);
    rows.sum[0] += tile.sum[0], rows.sum[1] += tile.sum[1];
    finish_products();
    if (has_lost) scale_rows(outputs, shrink);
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
        tile_weights tile = round_weights<T, FOLDED>(weights, scores, rows, scale);
        rows.sum[0] += tile.sum[0], rows.sum[1] += tile.sum[1];
    }
}
