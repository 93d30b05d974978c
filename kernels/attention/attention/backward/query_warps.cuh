// A third warpgroup multiplies each step's ds by the keys, and two adder threads have TMA add the result to
// the tile's sums. Since turns are fixed, the first stores in place of adding, and the last starts from the
// sums and writes dq itself. So nothing zeroes the sums beforehand, or converts them afterwards.
#pragma once

#include "device/ptx/ordered.cuh"
#include "device/ptx/tma_runs.cuh"
#include "pipeline.cuh"

// Sums stay in the order of the registers that made them, which is the fastest to store and to load.
DEVICE unsigned place_in_square(unsigned warp, int tile) {
    return (warp * SQUARE / 8 + tile) * WARP + threadIdx.x % WARP;
}

DEVICE float *square_of(const running_sums &all, int query_tile, int square) {
    return all.sums + size_t(query_tile * SQUARES + square) * SQUARE_FLOATS;
}

template <typename T, int D>
DEVICE void add_square(float (&dq)[SQUARE / 8][4], const shared_memory<D> &m, int slot, int square) {
    constexpr int NEXT_BOX = BN * UW_BOX_BYTES / 16,
                  NEXT_STEP = UW_BOX_BYTES; // descriptors count in 16 bytes
    uint64_t ds = operand_of(m.ds[slot]) + (D == 64) * square * NEXT_BOX;
    uint64_t k = operand_of(m.k) + (D == 128) * square * NEXT_BOX;
    wgmma_results(dq);
    wgmma_begin();
#pragma unroll
    for (int step = 0; step < BN / 16; step++)
        wgmma<T, false, false>(dq, ds + step * NEXT_STEP, k + step * NEXT_STEP);
    wgmma_commit();
    wgmma_finish(dq);
}

// The usher holds a step's ds back until its turn has come, so that no other warp waits for L2 to answer.
template <int D> DEVICE void wait_for_turns(shared_memory<D> &m, const running_sums &all) {
    for (unsigned step = 0;; step = after(step)) {
        wait_until_full(m.of_stage, step);
        const step_note note = m.notes[step % NOTE_SLOTS];
        mbarrier_arrive(shared_address(&m.of_stage[step % STAGES].empty));
        while (note.turn > 0 && load_and_acquire(&all.added[note.query_tile]) < SQUARES * note.turn)
            __nanosleep(100);
        wait_until_empty(m.of_ds, step);
        mbarrier_arrive(shared_address(&m.of_ds[step % DS_SLOTS].full));
        if (note.is_stop) return;
    }
}

template <typename T, int D>
DEVICE void sum_dq(shared_memory<D> &m, const attention &a, const gradient_maps &maps,
                   const running_sums &all, int warp) {
    unsigned sent = 0;
    auto wait_for_outbox = [&] {
        mbarrier_wait(shared_address(&m.outbox_empty[sent % m.OUTBOXES]), sent / m.OUTBOXES % 2 ^ 1);
    };
    auto send = [&](int square, outbox_note note) {
        if (warp == 0 && threadIdx.x % WARP == 0) m.outbox_notes[square] = note;
        warp_arrive(m.square_ready[square]);
        sent++;
    };
    for (unsigned step = 0;; step = after(step)) {
        wait_until_full(m.of_ds, step);
        const step_note &note = m.notes[step % NOTE_SLOTS];
        if (note.is_stop) break;

#pragma unroll 1
        for (int square = 0; square < SQUARES; square++) {
            float dq[SQUARE / 8][4] = {};
            if (note.ends_queries && note.turn > 0) {
                const float4 *earlier = (const float4 *)square_of(all, note.query_tile, square);
#pragma unroll
                for (int tile = 0; tile < SQUARE / 8; tile++)
                    *(float4 *)dq[tile] = __ldcg(earlier + place_in_square(warp, 0) + tile * WARP);
            }
            add_square<T>(dq, m, step % DS_SLOTS, square);
            if (square == SQUARES - 1) warp_arrive(m.of_ds[step % DS_SLOTS].empty);
            if (square == SQUARES - 1 && note.ends_keys) warp_arrive(m.of_keys[0].empty);

            wait_for_outbox();
            float4 *mine = m.outboxes[sent % m.OUTBOXES] + place_in_square(warp, 0);
            if (note.ends_queries) {
                outbox box = {shared_address(m.outboxes[sent % m.OUTBOXES]) + warp * OUTBOX_BYTES_PER_WARP,
                              (unsigned)square};
                int band = warp + (D == 64) * square * QUERY_WARPS;
                int4 corner = moved(note.query_corner, 16 * band, (D == 128) * square * SQUARE);
                if (!(note.refined_bands >> band & 1))
                    send_outputs<T>(box, &maps.dq, corner, dq, {a.scale, a.scale});
                if (square == SQUARES - 1) finish_sending();
                continue;
            }
#pragma unroll
            for (int tile = 0; tile < SQUARE / 8; tile++) mine[tile * WARP] = *(const float4 *)dq[tile];
            fence_before_async_reads();
            send(square, {note.query_tile, note.turn == 0});
        }
    }
    for (int square = 0; square < SQUARES; square++) wait_for_outbox(), send(square, {-1});
}

// One thread for each square, so that it has a whole step in which to see its addition through.
template <int D> DEVICE void add_to_sums(shared_memory<D> &m, const running_sums &all, int square) {
    int slot = square % m.OUTBOXES;
    for (int lap = 0;; lap ^= 1) {
        mbarrier_wait(shared_address(&m.square_ready[square]), lap);
        outbox_note note = m.outbox_notes[square];
        if (note.query_tile >= 0) {
            float *sums = square_of(all, note.query_tile, square);
            fence_async_global();
            if (note.is_first)
                tma_store_run(sums, shared_address(m.outboxes[slot]), sizeof m.outboxes[0]);
            else
                tma_add_run(sums, shared_address(m.outboxes[slot]), sizeof m.outboxes[0]);
            tma_store_commit();
            tma_store_wait<0>();
        }
        mbarrier_arrive(shared_address(&m.outbox_empty[slot]));
        if (note.query_tile < 0) return;
        tma_store_finish();
        fence_async_global();
        add_and_release(&all.added[note.query_tile], 1);
    }
}
