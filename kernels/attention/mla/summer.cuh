// The two warpgroups that hold the outputs, 256 columns each. They add each tile's weighted values, and then
// fill its stage again.
#pragma once

#include "loader.cuh"

#include "device/gemm/hopper.cuh"

constexpr int HALF = VALUES / 2, SUMMERS_BARRIER = 1;

struct latent_maps {
    CUtensorMap pages, out;
};

template <typename T> DEVICE void add_values(float (&outputs)[HALF / 8][4], int stage, int half) {
    float2 shrink = board().notes[stage].shrink[own_pair_of_rows()];
    if (__any_sync(ALL_LANES, shrink.x != 1 || shrink.y != 1)) scale_rows(outputs, {shrink.x, shrink.y});
    wgmma_results(outputs);
    multiply_boxes<T, true, false>(
        outputs, wgmma_descriptor(address_of(stage) + LAST_BOX, 0),
        wgmma_descriptor(address_of(stage) + half * HALF / BOX * BOX_BYTES, BOX_BYTES));
    wgmma_finish(outputs);
}

// Whole rows go out through the stage that has just been used.
template <typename T>
DEVICE void store_piece(float (&outputs)[HALF / 8][4], int stage, int warp, const latent &p, const sharing &s,
                        const CUtensorMap *out) {
    const note &n = board().notes[stage];
    float2 by = n.normaliser[own_pair_of_rows()];
    scale_rows(outputs, {by.x, by.y});
    int first_column = warp / 4 * HALF, first_row = n.of.first_row + warp % 4 * 16;
    warpgroup_sync<2>(SUMMERS_BARRIER);
    if (first_row >= p.rows || first_column >= p.value_size) return;
    if (n.kind == WHOLE) {
        outbox box = {address_of(stage) + warp * OUTBOX_BYTES_PER_WARP};
        send_outputs<T>(box, out, {first_column, first_row, n.of.group, 0}, outputs, {1, 1});
        tma_store_wait<0>();
        return;
    }
    float *part = part_of(s, blockIdx.x, n.kind, own_row(0)) + first_column + fragment_column(0, 0);
#pragma unroll
    for (int i = 0; i < HALF / 8; i++) {
        *(float2 *)(part + 8 * i) = {outputs[i][0], outputs[i][1]};
        *(float2 *)(part + 8 * i + 8 * PART_FLOATS<VALUES>) = {outputs[i][2], outputs[i][3]};
    }
}

template <typename T, bool FULL>
DEVICE void run_summer(int warp, const latent &p, const sharing &s, const latent_maps &maps) {
    entries next = plan_first_load(warp, p, s);
#pragma unroll 1
    for (int stage = 0; stage < STAGES; stage++) next = load_next<FULL>(stage, warp, next, p, s, &maps.pages);

    float outputs[HALF / 8][4];
    wgmma_clear(outputs);
#pragma unroll 1
    for (turn now = {};; now = after(now)) {
        mbarrier_wait(weighed(now.stage), now.lap);
        int holds = alike(board().notes[now.stage].holds);
        if (holds == NOTHING) return;
        if (holds != QUERIES_TILE) add_values<T>(outputs, now.stage, warp / 4);
        if (holds == LAST_KEYS_TILE) {
            store_piece<T>(outputs, now.stage, warp, p, s, &maps.out);
            wgmma_clear(outputs);
        }
        warpgroup_sync<2>(SUMMERS_BARRIER);
        next = load_next<FULL>(now.stage, warp, next, p, s, &maps.pages);
    }
}
