// An activation costs more than all the rest of a tile's ending, and needs the sums unrounded, so it cannot
// wait in a parcel. Instead the two warpgroups take whole tiles in turn. One multiplies while the other ends.
#pragma once

#include "device/gemm/fragments.cuh"
#include "device/gemm/fused.cuh"
#include "device/gemm/parcel.cuh"
#include "device/ptx/wgmma.cuh"

// The commonest activation, in two thirds of the instructions: it lets values under 2^-126 become zero.
template <int TILES> DEVICE void apply_gelu_tanh(float (&values)[TILES][4]) {
    constexpr float LINEAR = -1.5957691216057308 * LOG2_E, CUBIC = LINEAR * 0.044715;
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) {
        float &x = values[i / 4][i % 4], size = fminf(fabsf(x), 128);
        float odds = fast_exp2(size * (LINEAR + CUBIC * (size * size)));
        x = max_or_nan(x, 0) - size * odds * fast_reciprocal(1 + odds);
    }
}

// The block has `tiles` tiles. `place_of_turn` says where one lies, once its first stage has landed.
template <int SIDE, int STAGES, int CLUSTER, typename T, typename Places>
DEVICE void take_turns(ring<SIDE, SIDE, STAGES, CLUSTER> stages, outbox mine, const gemm<T> &g,
                       const destination &to, unsigned tiles, Places place_of_turn) {
    constexpr int BANDS = SIDE / BOX, TILES = SIDE / 8;
    unsigned warp = uniform_warp_number(), warpgroup = warp / 4, steps = ceil_div(g.k, BK);
    auto skip_tile = [&] {
        unsigned ahead = stages.stage + steps;
        stages.stage = ahead % STAGES, stages.lap ^= ahead / STAGES % 2;
    };
    if (warpgroup == 1) skip_tile();
    for (unsigned turn = warpgroup; turn < tiles; turn += 2, skip_tile()) {
        float sums[BANDS][TILES][4];
        auto previous = stages;
        for (int band = 0; band < BANDS; band++) wgmma_clear(sums[band]);
        if (turn > 0) wait_for_turn(warpgroup);
        wait_until_full(stages);
        place tile = place_of_turn(turn);
        with_directions(g, [&](auto both) {
#pragma unroll 1
            for (unsigned step = 0; step < steps; step++, previous = stages, advance(stages)) {
                wait_until_full(stages);
                for (int band = 0; band < BANDS; band++)
                    multiply_stage<T, SIDE>(both, sums[band], memory_of(stages), band);
                if (step == steps - 1 && turn + 1 < tiles) give_turn_to(1 - warpgroup);
                wgmma_wait<BANDS>();
                if (step > 0) release(previous), release(previous); // the ring counts on both warpgroups
            }
            wgmma_wait<0>();
            for (int band = 0; band < BANDS; band++) wgmma_results(sums[band]);
        });
        release(previous), release(previous);
#pragma unroll
        for (int band = 0; band < BANDS; band++) {
            place own = {tile.row + band * BOX + (int)warp % 4 * 16, tile.column, tile.inner, tile.outer};
            scale_and_add_c(member_at(g, own.outer, own.inner), {own.row, own.column}, sums[band]);
            if (g.activation == UW_FUSED_GELU_TANH)
                apply_gelu_tanh(sums[band]);
            else
                activate_tiles<T>(g.activation, sums[band]);
            parcel<TILES> outputs;
            wrap<T>(outputs, own, sums[band], to);
            send_the_rest(outputs, mine, g, to);
        }
    }
    tma_store_wait<0>(); // the shared memory must outlive the copies
}
