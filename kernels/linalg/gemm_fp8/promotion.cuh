// A step of an FP8 product on Hopper. A stage is 128 of K: one row of a box, and one block of scales.
#pragma once

#include "device/gemm/ring.cuh"
#include "device/ptx/ring_copies.cuh"
#include "device/ptx/wgmma_fp8.cuh"
#include "product.cuh"

constexpr int BM = 128;
static_assert((int)SCALE_BLOCK == UW_BOX_BYTES);

// What a stage has beside its boxes.
struct stage_scales {
    float of_rows[BM], of_columns[2];
};

// Scales may have any strides, which TMA cannot take. The producer's warp copies them a word at a time.
struct scale_sources {
    const float *of_rows[BM / WARP], *of_columns;
};

DEVICE scale_sources sources_for(const product &p, const group_tile &tile) {
    int lane = threadIdx.x % WARP;
    scale_sources from = {.of_columns = scale_of_column(p, tile.group, tile.at.column + lane * SCALE_BLOCK)};
#pragma unroll
    for (int i = 0; i < BM / WARP; i++)
        from.of_rows[i] = scale_of_row(p, tile.first_row + tile.at.row + i * WARP + lane);
    return from;
}

DEVICE void advance(scale_sources &from, const product &p) {
#pragma unroll
    for (int i = 0; i < BM / WARP; i++) from.of_rows[i] += p.of_a.k_stride;
    from.of_columns += p.of_b.k_stride;
}

DEVICE void request_scales(stage_scales *to, const scale_sources &from, uint32_t barrier) {
    int lane = threadIdx.x % WARP;
#pragma unroll
    for (int i = 0; i < BM / WARP; i++)
        copy_word_async(shared_address(&to->of_rows[i * WARP + lane]), from.of_rows[i]);
    if (lane < 2) copy_word_async(shared_address(&to->of_columns[lane]), from.of_columns);
    copies_arrive_at(barrier);
}

template <typename T, int TILES>
DEVICE void multiply_block(float (&block)[TILES][4], uint64_t a, uint64_t b) {
    constexpr int STEP = 32 / 16; // a descriptor counts in 16 bytes
    wgmma_results(block);
    wgmma_begin();
    wgmma_fp8<T, false>(block, a, b);
#pragma unroll
    for (int step = 1; step < SCALE_BLOCK / 32; step++)
        wgmma_fp8<T, true>(block, a + step * STEP, b + step * STEP);
    wgmma_commit();
    wgmma_finish(block);
}

// The tensor cores sum one block of K from zero. The ordinary cores scale that sum and add it to the total,
// while the other warpgroup has the tensor cores. A wide tile is done in parts, which share the `block`.
template <typename T, typename Ring, int TILES>
DEVICE void consume_and_promote(Ring &stages, const stage_scales *scales, const product &p, int warp,
                                float (&totals)[TILES][4]) {
    constexpr int PART = TILES < SCALE_BLOCK / 8 ? TILES : SCALE_BLOCK / 8, PARTS = TILES / PART;
    float block[PART][4] = {};
    int row = warp * 16 + threadIdx.x % WARP / 4;
    wgmma_clear(totals);
#pragma unroll 1
    for (int k = 0; k < (int)p.k; k += SCALE_BLOCK, advance(stages)) {
        uint64_t a = wgmma_descriptor(memory_of(stages) + warp / 4 * BOX_BYTES, BOX_BYTES);
        uint64_t b = wgmma_descriptor(memory_of(stages) + BM * UW_BOX_BYTES, BOX_BYTES);
        wait_until_full(stages);
        const stage_scales &now = scales[stages.stage];
        float upper = now.of_rows[row], lower = now.of_rows[row + 8];
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            float of_b = p.b_has_row_scales ? 1 : now.of_columns[part],
                  scale[] = {upper * of_b, lower * of_b};
            multiply_block<T>(block, a, b + part * (SCALE_BLOCK * UW_BOX_BYTES / 16));
            if (part == PARTS - 1) release_by_every_lane(stages);
#pragma unroll
            for (int i = 0; i < 4 * PART; i++)
                totals[part * PART + i / 4][i % 4] += scale[i % 4 / 2] * block[i / 4][i % 4];
        }
    }
}

template <int TILES>
DEVICE void scale_columns(const product &p, const group_tile &tile, float (&totals)[TILES][4]) {
    const float *first = scale_of_column(p, tile.group, 0);
    int column = tile.at.column + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < 2 * TILES; i++) {
        float scale = first[min(column + i / 2 * 8 + i % 2, (int)p.n - 1) * p.of_b.row_stride];
        totals[i / 2][i % 2] *= scale;
        totals[i / 2][i % 2 + 2] *= scale;
    }
}
