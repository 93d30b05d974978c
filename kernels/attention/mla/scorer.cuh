// The warpgroup that holds the queries, and turns each tile of keys into weights.
#pragma once

#include "stages.cuh"

#include "device/ptx/mbarrier.cuh"

constexpr int HELD_STEPS = VALUES / 16; // of 16 columns, that it has in registers

// The summers are told of the last weights only once this many steps of the next scores have been issued, so
// that more of their product is left to run under this warpgroup's softmax.
constexpr int TELLING_STEP = 20;

constexpr int SCORER_BARRIER = 0;

// Where this lane points ldmatrix or stmatrix, for 16 columns of its warp's rows. With the swizzle applied
// last, the compiler cannot keep an address for each step in registers that it does not have.
DEVICE uint32_t operand_address(uint32_t tile, int step) {
    unsigned thread = thread_in_warpgroup(), lane = thread % WARP, row = thread / WARP * 16 + lane % 16;
    return ((tile + swizzled_offset(row, lane / 16)) ^ step % 4 * 32) + step / 4 * BOX_BYTES;
}

DEVICE void take_queries(four_fragments (&queries)[HELD_STEPS], int stage) {
    const uint4 *from = (const uint4 *)(stage_memory() + stage * TILE_BYTES + LAST_BOX);
#pragma unroll
    for (int i = threadIdx.x % WARPGROUP, pass = 0; pass < BOX_BYTES / 16 / WARPGROUP; pass++, i += WARPGROUP)
        ((uint4 *)(stage_memory() + QUERY_BOX))[i] = from[i];
#pragma unroll
    for (int step = 0; step < HELD_STEPS; step++)
        queries[step] = load_fragments<false>(operand_address(address_of(stage), step));
    fence_before_async_reads();
    warpgroup_sync(SCORER_BARRIER);
}

// ptxas keeps wgmma's operands out of the first 24 registers, which leaves room for all steps but one.
template <typename T>
DEVICE void start_with_mma(float (&scores)[BN / 8][4], four_fragments queries, int stage) {
    unsigned lane = thread_in_warpgroup() % WARP;
#pragma unroll
    for (int tile = 0; tile < BN / 8; tile += 2) {
        four_fragments keys = load_fragments<false>(address_of(stage) + tile * 8 * UW_BOX_BYTES +
                                                    swizzled_offset(lane / 16 * 8 + lane % 8, lane / 8 % 2));
        mma<T>(scores[tile], queries, keys.at[0], keys.at[1]);
        mma<T>(scores[tile + 1], queries, keys.at[2], keys.at[3]);
    }
    wgmma_results(scores);
}

template <typename T, typename Tell>
DEVICE void score(float (&scores)[BN / 8][4], four_fragments (&queries)[HELD_STEPS], int stage, Tell tell) {
    uint64_t keys = wgmma_descriptor(address_of(stage), 0),
             rest = wgmma_descriptor(address_of(0) + QUERY_BOX, 0);
    start_with_mma<T>(scores, queries[0], stage);
    wgmma_begin();
#pragma unroll
    for (int step = 1; step < HELD_STEPS; step++) {
        if (step == TELLING_STEP) tell();
        wgmma_from_registers<T, true>(scores, queries[step], keys + along_rows<BN>(step), true);
    }
#pragma unroll
    for (int step = 0; step < BOX / 16; step++)
        wgmma<T, true, true>(scores, rest + along_rows<BM>(step), keys + along_rows<BN>(HELD_STEPS + step));
    wgmma_commit();
    wgmma_finish(scores);
}

DEVICE void hide_unseen(float (&scores)[BN / 8][4], const note &n) {
    int2 both = board().seen[own_pair_of_rows()];
    int seen[] = {both.x, both.y};
    if (!__any_sync(ALL_LANES, ~n.filled || n.first_slot + BN > min(seen[0], seen[1]))) return;
#pragma unroll
    for (int row = 0; row < 2; row++) {
        int count = max(seen[row] - n.first_slot, 0);
        uint64_t visible =
            (count < BN ? n.filled & ((1ULL << count) - 1) : n.filled) >> fragment_column(0, 0);
#pragma unroll
        for (int i = 0; i < BN / 4; i++)
            if (!(visible >> (i / 2 * 8 + i % 2) & 1)) scores[i / 2][2 * row + i % 2] = -INFINITY;
    }
}

// Any shift gives the same softmax if nothing overflows. So a row keeps its old peak until it is far too low,
// and the summers seldom have to rescale their outputs.
DEVICE row_factors weigh(running_softmax &rows, float (&scores)[BN / 8][4], float scale) {
    constexpr float HEAVIEST = 64;
    running_softmax raised = rows;
    row_factors shrink = raise_peaks<true>(raised, scores, scale);
#pragma unroll
    for (int i = 0; i < 2; i++) {
        if (shrink.at[i] < 1 / HEAVIEST)
            rows.peak[i] = raised.peak[i];
        else
            shrink.at[i] = 1;
    }
    float sums[2];
    exponentiate<true>(scores, sums, scores, rows, scale);
#pragma unroll
    for (int i = 0; i < 2; i++) rows.sum[i] = rows.sum[i] * shrink.at[i] + sums[i];
    return shrink;
}

template <typename T> DEVICE void store_weights(const float (&weights)[BN / 8][4], int stage) {
    warpgroup_sync(SCORER_BARRIER); // every warp has finished with the box's keys
#pragma unroll
    for (int step = 0; step < BN / 16; step++)
        store_fragments(operand_address(address_of(stage) + LAST_BOX, step), as_operand<T>(weights, step));
    fence_before_async_reads();
}

DEVICE void finish_rows(note &n, const running_softmax &softmax, const latent &p, const sharing &s) {
    softmax_result result = finish_softmax<true>(softmax);
    if (threadIdx.x % 4) return;
    n.normaliser[own_pair_of_rows()] = {result.normaliser.at[0], result.normaliser.at[1]};
#pragma unroll
    for (int i = 0; i < 2; i++) {
        int row = n.of.first_row + own_row(i);
        if (n.kind != WHOLE)
            part_of(s, blockIdx.x, n.kind, own_row(i))[VALUES] = result.lse[i];
        else if (p.lse && row < p.rows)
            p.lse[n.of.group * p.rows + row] = result.lse[i];
    }
}

template <typename T> DEVICE turn score_piece(turn now, const latent &p, const sharing &s) {
    four_fragments queries[HELD_STEPS];
    running_softmax softmax;
    tile of = board().notes[now.stage].of;
    auto seen_by = [&](int row) { return slots_seen(p, of.group, min(of.first_row + row, p.rows - 1)); };
    if (threadIdx.x % 4 == 0) board().seen[own_pair_of_rows()] = {seen_by(own_row(0)), seen_by(own_row(1))};
    take_queries(queries, now.stage);

    for (bool is_last = false; !is_last;) {
        uint32_t untold = weighed(now.stage);
        now = after(now);
        // If the keys are late, the summers must not wait for them too: they have the next load to start.
        bool is_on_time = mbarrier_has_ended(landed(now.stage), now.lap);
        mbarrier_arrive_if(!is_on_time, untold);
        mbarrier_wait(landed(now.stage), now.lap);
        fence_before_async_reads();

        float scores[BN / 8][4] = {};
        score<T>(scores, queries, now.stage, [&] { mbarrier_arrive_if(is_on_time, untold); });
        note &n = board().notes[now.stage];
        hide_unseen(scores, n);
        row_factors shrink = weigh(softmax, scores, p.scale);
        if (threadIdx.x % 4 == 0) n.shrink[own_pair_of_rows()] = {shrink.at[0], shrink.at[1]};
        store_weights<T>(scores, now.stage);
        is_last = alike(n.holds) == LAST_KEYS_TILE;
    }
    finish_rows(board().notes[now.stage], softmax, p, s);
    return now;
}

template <typename T> DEVICE void run_scorer(const latent &p, const sharing &s) {
    for (turn now = {};; now = after(now)) {
        mbarrier_wait(landed(now.stage), now.lap);
        bool has_piece = alike(board().notes[now.stage].holds) == QUERIES_TILE;
        if (has_piece) now = score_piece<T>(now, p, s);
        mbarrier_arrive(weighed(now.stage));
        if (!has_piece) return;
    }
}
