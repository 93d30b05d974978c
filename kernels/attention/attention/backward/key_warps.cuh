// Each of two warpgroups owns 64 keys, and keeps their dk and dv in registers. It works out s and dp
// transposed, with a key in each row, so that p and ds are the left operands of the next products as they
// lie. The two never wait for each other within a walk, so one's exponentials run under the other's products.
#pragma once

#include "device/attention/mask_fragments.cuh"
#include "device/attention/mma_steps.cuh"
#include "device/ptx/wgmma.cuh"
#include "pipeline.cuh"

// Starts sums = own other^T, for the warpgroup's rows of `own`, plus the old sums if it ADDS.
template <typename T, int D, bool ADDS>
DEVICE void start_product(float (&sums)[BM<D> / 8][4], uint64_t own, const boxes<BM<D>, D> &other) {
    uint64_t right = operand_of(other);
    wgmma_begin();
    if (!ADDS) wgmma_overwrite<T, true, true>(sums, own, right);
#pragma unroll
    for (int step = !ADDS; step < D / 16; step++)
        wgmma<T, true, true>(sums, own + along_rows<BN>(step), right + along_rows<BM<D>>(step));
    wgmma_commit();
}

DEVICE float of_column(const float *row, int tile, int element) {
    float2 pair = *(const float2 *)&row[fragment_column(tile, 0)];
    return element % 2 ? pair.y : pair.x;
}

// The weights start at the step's query `first`.
template <int TILES> DEVICE void hide(float (&p)[TILES][4], const step_note &note, int warp, int first = 0) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
        int key = 16 * warp + fragment_row(2 * half);
        unsigned visible = scores_left_of(key - first + note.seen_by.last + 1) &
                           ~scores_left_of(key - first + note.seen_by.first);
        if (key >= note.keys) visible = 0;
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++)
            if (!(visible & 1U << i)) p[i / 2][2 * half + i % 2] = 0;
    }
}

// The warp's ds for 16 queries.
template <int COLUMNS> DEVICE void share_ds(boxes<BN, COLUMNS> &tile, four_fragments ds, int warp, int pair) {
    unsigned lane = threadIdx.x % WARP, first = swizzled_offset(16 * warp + lane % 16, lane / 16);
    store_fragments(shared_address(tile.box[pair / 4]) + (first ^ pair % 4 * 32), ds);
}

// Waits for the products, and gives the logarithms of the weights in base 2. Reads from shared memory queue
// behind the tensor cores' own, so those of lse go ahead.
template <int TILES>
DEVICE void finish_scores(float (&s)[TILES][4], float (&product)[TILES][4], const float *lse, float scale) {
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) s[i / 4][i % 4] = of_column(lse, i / 4, i);
    wgmma_finish(product);
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++)
        s[i / 4][i % 4] = product[i / 4][i % 4] * (scale * LOG2_E) - s[i / 4][i % 4];
}

// Where there is a mask tensor, sequences are not packed.
DEVICE sequence sequence_in(const step_note &note, const attention &a) {
    return {note.query_corner.w, 0, a.queries, 0, a.keys};
}

// finish_scores under a mask tensor, whose values may be too low for base 2 until lse is taken off.
template <typename T, int TILES>
DEVICE void finish_masked_scores(float (&s)[TILES][4], float (&product)[TILES][4], const float *lse,
                                 const attention &a, const step_note &note, int warp) {
    sequence whole = sequence_in(note, a);
    int head = note.query_corner.z, query = note.query_corner.y,
        key = min(note.key_corner.y + 16 * warp, a.keys - 1);
    constexpr int PER_SQUARE = SUMMARY_SIDE / 8, ACROSS = TILES / PER_SQUARE;
    int lanes_query = min(query + threadIdx.x % ACROSS * SUMMARY_SIDE, a.queries - 1);
    int summary = byte_at(a.summary, whole, head, lanes_query >> SUMMARY_SHIFT, key >> SUMMARY_SHIFT);
    wgmma_finish(product);
#pragma unroll
    for (int square = 0; square < ACROSS; square++) {
        int seen = __shfl_sync(ALL_LANES, summary, square);
        auto &scores = (float(&)[PER_SQUARE][4])s[square * PER_SQUARE];
#pragma unroll
        for (int i = 0; i < 4 * PER_SQUARE; i++)
            scores[i / 4][i % 4] =
                seen == NONE ? -INFINITY : product[square * PER_SQUARE + i / 4][i % 4] * a.scale;
        if (seen == SOME) apply_mask<T, KEYS>(scores, a, whole, head, query + square * SUMMARY_SIDE, key);
    }
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++)
        s[i / 4][i % 4] = (s[i / 4][i % 4] - of_column(lse, i / 4, i)) * LOG2_E;
}

template <typename T, int D, bool HAS_MASK>
DEVICE void key_step(shared_memory<D> &m, const attention &a, unsigned step, int warp, float (&dk)[D / 8][4],
                     float (&dv)[D / 8][4]) {
    constexpr int TILES = BM<D> / 8;
    const auto &stage = m.stage[step % STAGES];
    const step_note &note = m.notes[step % NOTE_SLOTS];
    const float *lse = m.lse[step % TOTAL_SLOTS], *minus_delta = m.minus_delta[step % TOTAL_SLOTS];
    float product[TILES][4], s[TILES][4];
    start_product<T, D, false>(product, operand_of(m.k, warp / 4 * 64), stage.q);
    bool is_on_edge = note.is_on_edge;
    if constexpr (HAS_MASK)
        finish_masked_scores<T>(s, product, lse, a, note, warp);
    else
        finish_scores(s, product, lse, a.scale);

    // dp is summed in the same registers, since there is no room for a second product. Where it is wide,
    // there is none to load delta beside it either, so it starts from -delta.
    constexpr bool STARTS_FROM_DELTA = TILES > 8;
#pragma unroll
    for (int i = 0; STARTS_FROM_DELTA && i < 4 * TILES; i++)
        product[i / 4][i % 4] = of_column(minus_delta, i / 4, i);
    wgmma_results(s), wgmma_results(product);
    start_product<T, D, STARTS_FROM_DELTA>(product, operand_of(m.v, warp / 4 * 64), stage.d_o);
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) s[i / 4][i % 4] = fast_exp2(s[i / 4][i % 4]);
    if (is_on_edge) hide(s, note, warp);

    wait_until_empty(m.of_ds, step);
    wgmma_finish(product);
    four_fragments p[TILES / 2], ds[TILES / 2];
#pragma unroll
    for (int pair = 0; pair < TILES / 2; pair++) {
#pragma unroll
        for (int i = 8 * pair; i < 8 * pair + 8; i++) {
            if (!STARTS_FROM_DELTA) product[i / 4][i % 4] += of_column(minus_delta, i / 4, i);
            product[i / 4][i % 4] *= s[i / 4][i % 4];
        }
        p[pair] = as_operand<T>(s, pair), ds[pair] = as_operand<T>(product, pair);
        share_ds(m.ds[step % DS_SLOTS], ds[pair], warp, pair);
    }
    start_outputs<T>(dv, p, shared_address(&stage.d_o), true);
    start_outputs<T>(dk, ds, shared_address(&stage.q), true);
    fence_before_async_reads();
    warp_arrive(m.of_ds[step % DS_SLOTS].full);
    wgmma_wait<0>();
    wgmma_results(dk), wgmma_results(dv);
}

// Adds to dk what rounding took from the ds of a run of queries that see few keys. key_step has no registers
// to keep that, so this works it out again. A box is laid out like a tile of mma_steps.cuh.
template <typename T, int D, bool HAS_MASK>
DEVICE void add_remainders(shared_memory<D> &m, const attention &a, unsigned step, int warp, int first,
                           float (&dk)[D / 8][4]) {
    constexpr int TILES = RUN / 8;
    const auto &stage = m.stage[step % STAGES];
    const step_note &note = m.notes[step % NOTE_SLOTS];
    auto own_rows = [=](const char *box) {
        return [=](int, int at) { return square_at<BOX>(shared_address(box), 16 * warp, at); };
    };
    auto run_in = [=](const char *box) { return shared_address(box) + first * UW_BOX_BYTES; };
    float s[1][TILES][4] = {}, ds[1][TILES][4] = {};
#pragma unroll 1
    for (int box = 0; box < D / BOX; box++) {
        add_scores<T, BOX>(s, own_rows(m.k.box[box]), run_in(stage.q.box[box]));
        add_scores<T, BOX>(ds, own_rows(m.v.box[box]), run_in(stage.d_o.box[box]));
    }
    if constexpr (HAS_MASK) {
        scale_rows(s[0], {a.scale, a.scale});
        apply_mask<T, KEYS>(s[0], a, sequence_in(note, a), note.query_corner.z, note.query_corner.y + first,
                            note.key_corner.y + 16 * warp);
    }
    const float *lse = m.lse[step % TOTAL_SLOTS] + first,
                *minus_delta = m.minus_delta[step % TOTAL_SLOTS] + first;
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) {
        float score = s[0][i / 4][i % 4], total = of_column(lse, i / 4, i);
        float p = fast_exp2(HAS_MASK ? (score - total) * LOG2_E : score * (a.scale * LOG2_E) - total);
        ds[0][i / 4][i % 4] = p * (ds[0][i / 4][i % 4] + of_column(minus_delta, i / 4, i));
    }
    hide(ds[0], note, warp, first);
    keep_remainders<T>(ds[0]);
#pragma unroll
    for (int box = 0; box < D / BOX; box++)
        add_values<T, BOX>((float(&)[1][BOX / 8][4]) dk[box * BOX / 8], ds, run_in(stage.q.box[box]));
}

DEVICE void key_warps_sync() { asm volatile("bar.sync 1, %0;" ::"n"(KEY_WARPS * WARP) : "memory"); }

// The gradients leave through the last step's stage, while the next keys arrive.
template <typename T, int D>
DEVICE void send_gradients(shared_memory<D> &m, const gradient_maps &maps, unsigned step, int warp,
                           float scale, const float (&dk)[D / 8][4], const float (&dv)[D / 8][4]) {
    key_warps_sync();
    outbox box = {shared_address(&m.stage[step % STAGES]) + warp * OUTBOX_BYTES_PER_WARP};
    int4 corner = moved(m.notes[step % NOTE_SLOTS].key_corner, 16 * warp);
    send_outputs<T>(box, &maps.dk, corner, dk, {scale, scale});
    send_outputs<T>(box, &maps.dv, corner, dv, {1, 1});
    finish_sending();
}

template <int D>
DEVICE void store_part(float *parts, const step_note &note, int warp, const float (&dk)[D / 8][4],
                       const float (&dv)[D / 8][4]) {
#pragma unroll
    for (int half = 0; half < 4; half += 2) {
        int key = 16 * warp + fragment_row(half);
        if (key >= note.keys) return;
        float2 *row = (float2 *)(parts + (note.first_part_row + key) * 2 * D + fragment_column(0, 0));
#pragma unroll
        for (int tile = 0; tile < D / 8; tile++) {
            __stcs(row + 4 * tile, {dk[tile][half], dk[tile][half + 1]});
            __stcs(row + 4 * tile + D / 2, {dv[tile][half], dv[tile][half + 1]});
        }
    }
}

template <typename T, int D, bool HAS_MASK>
DEVICE void sum_dk_and_dv(shared_memory<D> &m, const attention &a, const gradient_maps &maps, float *parts,
                          int warp) {
    unsigned step = 0;
    for (;; step = after(step)) {
        wait_until_full(m.of_stage, step);
        if (m.notes[step % NOTE_SLOTS].is_stop) break;
        float dk[D / 8][4], dv[D / 8][4];
        wgmma_clear(dk), wgmma_clear(dv);
        wait_until_full(m.of_keys, m.notes[step % NOTE_SLOTS].walk);
        for (;;) {
            const step_note &note = m.notes[step % NOTE_SLOTS];
            // `alike` keeps the compiler from holding these addresses for key_step, which has no room.
            for (unsigned runs = HAS_MASK ? alike(note.few_key_runs) : 0; runs; runs &= runs - 1)
                add_remainders<T, D, HAS_MASK>(m, a, alike(step), alike(warp), (__ffs(runs) - 1) * RUN, dk);
            key_step<T, D, HAS_MASK>(m, a, step, warp, dk, dv);
            if (!HAS_MASK && 16 * warp < FEW_KEYS && alike(note.refined_bands) == 0b11)
                add_remainders<T, D, HAS_MASK>(m, a, step, warp, 0, dk);
            if (note.ends_keys) break;
            warp_arrive(m.of_stage[step % STAGES].empty);
            step = after(step);
            wait_until_full(m.of_stage, step);
        }
        warp_arrive(m.of_keys[0].empty);
        if (parts)
            store_part<D>(parts, m.notes[step % NOTE_SLOTS], warp, dk, dv);
        else
            send_gradients<T>(m, maps, step, warp, a.scale, dk, dv);
        warp_arrive(m.of_stage[step % STAGES].empty);
    }
    wait_until_empty(m.of_ds, step); // lets the query warps see the note
    warp_arrive(m.of_ds[step % DS_SLOTS].full);
}
