// A warpgroup's steps for 64 queries and one tile of keys. They take addresses in shared memory, and do not
// care what filled it. A tile of ROWS rows is a swizzled box of that height for every 64 columns.
#pragma once

#include "device/attention/maps.cuh"
#include "device/attention/softmax.cuh"
#include "device/gemm/tma_output.cuh"
#include "device/ptx/wgmma_registers.cuh"

// Shows the compiler that all lanes have this value, so it can use the warp's scalar registers.
DEVICE int alike(int value) { return __shfl_sync(ALL_LANES, value, 0); }

// Where the `step`th 16 columns of a tile start, in the 16 bytes that descriptors count in.
template <int ROWS> DEVICE int along_rows(int step) {
    return (step / 4 * ROWS * UW_BOX_BYTES + step % 4 * 32) / 16;
}

// A warp's 16 rows of a tile, as left operands.
template <int ROWS, int STEPS>
DEVICE void load_rows(four_fragments (&rows)[STEPS], uint32_t tile, int first) {
    unsigned lane = threadIdx.x % WARP;
#pragma unroll
    for (int step = 0; step < STEPS; step++)
        rows[step] = load_fragments<false>(tile + step / 4 * ROWS * UW_BOX_BYTES +
                                           swizzled_offset(first + lane % 16, step % 4 * 2 + lane / 16));
}

// scores = queries keys^T. Here and for the values, the rows may be one of the PARTS of a taller tile.
template <typename T, int PARTS = 1, int TILES, int STEPS>
DEVICE void issue_scores(float (&scores)[TILES][4], const four_fragments (&queries)[STEPS], uint32_t keys) {
    uint64_t descriptor = wgmma_descriptor(keys, 0);
#pragma unroll
    for (int step = 0; step < STEPS; step++)
        wgmma_from_registers<T, true>(scores, queries[step], descriptor + along_rows<PARTS * 8 * TILES>(step),
                                      step > 0);
}

// outputs = weights values, plus the old outputs if it `adds`.
template <typename T, int PARTS = 1, int TILES, int STEPS>
DEVICE void issue_outputs(float (&outputs)[TILES][4], const four_fragments (&weights)[STEPS], uint32_t values,
                          bool adds) {
    uint64_t descriptor = wgmma_descriptor(values, PARTS * 16 * STEPS * UW_BOX_BYTES);
#pragma unroll
    for (int step = 0; step < STEPS; step++)
        wgmma_from_registers<T, false>(outputs, weights[step], descriptor + step * UW_BOX_BYTES,
                                       adds || step > 0);
}

// Each of those as a batch of its own.
template <typename T, int PARTS = 1, int TILES, int STEPS>
DEVICE void start_scores(float (&scores)[TILES][4], four_fragments (&queries)[STEPS], uint32_t keys) {
    wgmma_operands(queries);
    wgmma_begin();
    issue_scores<T, PARTS>(scores, queries, keys);
    wgmma_commit();
}

template <typename T, int PARTS = 1, int TILES, int STEPS>
DEVICE void start_outputs(float (&outputs)[TILES][4], four_fragments (&weights)[STEPS], uint32_t values,
                          bool adds) {
    wgmma_operands(weights), wgmma_results(outputs);
    wgmma_begin();
    issue_outputs<T, PARTS>(outputs, weights, values, adds);
    wgmma_commit();
}

// The same for queries that stay in a tile of ROWS rows, because the registers are full.
template <typename T, int ROWS, int SIZE, int TILES>
DEVICE void start_scores(float (&scores)[TILES][4], uint32_t queries, uint32_t keys) {
    uint64_t left = wgmma_descriptor(queries, 0), right = wgmma_descriptor(keys, 0);
    wgmma_clear(scores);
    wgmma_begin();
#pragma unroll
    for (int step = 0; step < SIZE / 16; step++)
        wgmma<T, true, true>(scores, left + along_rows<ROWS>(step), right + along_rows<8 * TILES>(step));
    wgmma_commit();
}

// Sends a warp's 16 rows of outputs, of which the first goes to `corner`. A fence is slow, so it fills as
// many slots as it can before each.
template <typename T, int TILES>
DEVICE void send_outputs(outbox &box, const CUtensorMap *map, int4 corner, const float (&outputs)[TILES][4],
                         row_factors normaliser) {
    constexpr int BOXES = 8 * TILES / BOX, AT_ONCE = BOXES < OUTBOX_SLOTS ? BOXES : OUTBOX_SLOTS;
    auto slot = [&](int i) { return box.memory + (box.sent + i) % OUTBOX_SLOTS * SLOT_BYTES; };
    corner = {alike(corner.x), alike(corner.y), alike(corner.z), alike(corner.w)};
#pragma unroll
    for (int first = 0; first < BOXES; first += AT_ONCE, box.sent += AT_ONCE) {
        tma_store_wait<OUTBOX_SLOTS - AT_ONCE>();
        __syncwarp();
#pragma unroll
        for (int step = 0; step < AT_ONCE * BOX / 16; step++) {
            float pair[2][4];
#pragma unroll
            for (int i = 0; i < 8; i++)
                pair[i / 4][i % 4] = outputs[first * BOX / 8 + 2 * step + i / 4][i % 4];
            scale_rows(pair, normaliser);
            fill_slot(slot(step / 4), step % 4 * 2, as_operand<T>(pair, 0));
        }
        fence_before_async_reads();
        __syncwarp();
#pragma unroll
        for (int i = 0; i < AT_ONCE && threadIdx.x % WARP == 0; i++) {
            store_box(map, moved(corner, 0, (first + i) * BOX), slot(i));
            tma_store_commit();
        }
    }
}
