// A warp's part of an f32 product that is summed in f64, on the tensor cores.
#pragma once

#include "device/ptx/mma.cuh"
#include "words.cuh"

// The warps lie two across, and each has two bands of 16 rows.
constexpr int BANDS = 2;

template <int BM, int BN, int STAGES, int BLOCKS>
struct tiling_of_doubles : tiling<BM, BN, STAGES, 1, BLOCKS> {
    static constexpr int READERS = WARP, WM = 16 * BANDS, WN = BN / 2, TILES = WN / 8;
};

typedef tiling_of_doubles<128, 128, 6, 1> LargeDoubles;
typedef tiling_of_doubles<64, 64, 6, 2> SmallDoubles;

// Each operand is a function that takes what `word_beside` does. Both take their places along K in the same
// order, so the order does not matter.
template <int TILES, typename A, typename B>
DEVICE void multiply_step(double (&sums)[BANDS][TILES][4], A word_of_a, B word_of_b) {
#pragma unroll
    for (int k = 0; k < WORDS; k += 8) {
        double a[BANDS][4], b[2];
#pragma unroll
        for (int i = 0; i < 4 * BANDS; i++)
            a[i / 4][i % 4] = __uint_as_float(word_of_a(i / 4 * 16 + i % 2 * 8, k + i / 2 % 2 * 4));
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            for (int i = 0; i < 2; i++) b[i] = __uint_as_float(word_of_b(8 * tile, k + 4 * i));
            for (int band = 0; band < BANDS; band++) mma_f64(sums[band][tile], a[band], b);
        }
    }
}

// Such a function, for a tile in shared memory from `outer` on.
DEVICE auto words_from(uint32_t tile, bool along_k, unsigned outer) {
    uint32_t first = first_word(tile, along_k, outer);
    return [=](unsigned outer, unsigned k) { return word_beside(first, along_k, outer, k); };
}

template <int TILES>
DEVICE void write_bands(const gemm<float> &g, origin corner, const double (&sums)[BANDS][TILES][4]) {
    float outputs[BANDS][TILES][4];
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++)
        for (int band = 0; band < BANDS; band++) outputs[band][i / 4][i % 4] = sums[band][i / 4][i % 4];
#pragma unroll
    for (int band = 0; band < BANDS; band++)
        write_band(g, {corner.row + 16 * band, corner.column}, outputs[band]);
}
