// A consumer that weighs one half of a tile of keys while the products for the other half run.
#pragma once

#include "device/attention/consumer.cuh"
#include "device/attention/mask_fragments.cuh"
#include "device/attention/weights.cuh"

template <int HALF> struct half_tile {
    float scores[HALF / 8][4];
    four_fragments weights[HALF / 16];
};

// Starts to compute a half's next scores, and to add its weighted values to the outputs.
template <typename T, typename Tiling, int HALF, int TILES>
DEVICE void start_products(consumer<Tiling> &c, half_tile<HALF> &half, float (&outputs)[TILES][4],
                           uint32_t keys, uint32_t values, bool adds) {
    wgmma_operands(c.queries), wgmma_results(outputs);
    wgmma_begin();
    issue_scores<T, 2>(half.scores, c.queries, keys);
    issue_outputs<T, 2>(outputs, half.weights, values, adds);
    wgmma_commit();
}

template <int HALF, int TILES>
DEVICE void finish_products(half_tile<HALF> &half, float (&outputs)[TILES][4]) {
    wgmma_wait<0>();
    wgmma_results(half.scores), wgmma_results(outputs);
}

// `shown_at(job, key)` says which of a masked step's scores count, and `finish(job, rows, outputs)` sends a
// job away.
//
// The very first step has no earlier values, and the very last no later keys. Those products read whichever
// tile is at hand, and their results are dropped.
template <typename T, typename Tiling, typename ShownAt, typename Finish>
DEVICE void consume_in_halves(consumer<Tiling> &c, const float &scale, ShownAt shown_at, Finish finish) {
    static_assert(Tiling::HOLDS_QUERIES);
    constexpr int HALF = Tiling::BN / 2, HALF_BYTES = HALF * UW_BOX_BYTES;
    half_tile<HALF> front = {}, back = {};
    float outputs[Tiling::VALUE_SIZE / 8][4] = {};
    running_softmax rows;
    shown_scores shown = {};

    auto keys = c.pipe.tiles, values = keys;
    step_note step = wait_for_keys(c, keys, keys);
    if (step.flags & STOP) return;
    begin_job(c);
    start_scores<T, 2>(front.scores, c.queries, memory_of(keys));
    finish_products(front, outputs);
    bool has_values = false;
    do {
        start_products<T>(c, back, outputs, memory_of(keys) + HALF_BYTES, memory_of(values) + HALF_BYTES,
                          true);
        if (step.flags & (FIRST | MASKED)) {
            if (step.flags & MASKED) {
                shown = shown_at(note_of(c), step.first_key);
                hide_others(front.scores, shown);
            }
            if (step.flags & FIRST) {
                running_softmax finished = rows;
                raise_peaks<true>(rows = {}, front.scores, scale);
                finish_products(back, outputs);
                if (has_values) finish(note_of(c, 1), finished, outputs);
            }
        }
        bet_on_peaks<T>(front.weights, rows, front.scores, outputs, scale, step.flags & FIRST,
                        [&] { finish_products(back, outputs); });
        release(keys);
        if (has_values) release(values);

        has_values = true, values = after(keys), keys = after(values);
        step_note next = wait_for_keys(c, keys, values);
        uint32_t next_keys = memory_of(keys);
        if (step.flags & LAST) {
            if (next.flags & STOP)
                next_keys = memory_of(values);
            else
                begin_job(c);
        }

        start_products<T>(c, front, outputs, next_keys, memory_of(values), !(step.flags & FIRST));
        if (step.flags & MASKED) hide_others(back.scores, shown, HALF / 8);
        bet_on_peaks<T>(back.weights, rows, back.scores, outputs, scale, false,
                        [&] { finish_products(front, outputs); });
        step = next;
    } while (!(step.flags & STOP));
    start_outputs<T, 2>(outputs, back.weights, memory_of(values) + HALF_BYTES, true);
    finish_products(back, outputs);
    release(values);
    finish(note_of(c), rows, outputs);
}
