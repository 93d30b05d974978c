// The wgmma rungs' producer warp. It alone knows the order of the jobs and which keys each must visit.
#pragma once

#include "device/attention/maps.cuh"
#include "pipeline.cuh"

// A cluster draws one tile of queries, of which each block takes a part.
template <int CLUSTER, int BM> DEVICE job_note job_at(const call &x, unsigned number) {
    head_tile t = tile_at(x.a, x.order, QUERIES, CLUSTER * BM, x.a.heads, number);
    return {t.of, t.head, t.first + int(blockIdx.x % CLUSTER) * BM};
}

// Each job leads to one draw, so the counter wraps to zero at the last.
template <int CLUSTER> DEVICE unsigned draw_job(const call &x, noticeboard *board, unsigned sent) {
    unsigned jobs = x.order.heads * x.order.per_head, clusters = gridDim.x / CLUSTER, drawn = 0;
    if (jobs <= clusters) return jobs;
    if (threadIdx.x == 0) {
        // A pair's first block draws for both. The ring keeps it within a few jobs of the second.
        float2 *slot = &board->draws[(sent - 1) % MOST_STAGES];
        uint32_t barrier = shared_address(&board->draw_barriers[(sent - 1) % MOST_STAGES]);
        if (blockIdx.x % CLUSTER == 0) {
            drawn = atomicInc(x.counter, jobs - 1);
            if (CLUSTER > 1) send_to_block(1, shared_address(slot), {__uint_as_float(drawn)}, barrier);
        } else {
            mbarrier_arrive_expecting(barrier, sizeof *slot);
            mbarrier_wait(barrier, (sent - 1) / MOST_STAGES % 2);
            drawn = __float_as_uint(slot->x);
        }
    }
    return clusters + __shfl_sync(ALL_LANES, drawn, 0);
}

// Fills the ring's next stage. The barrier that announces the tile also publishes what `write_note` writes.
template <int ROWS, int COLUMNS, int CLUSTER = 1, typename Ring, typename Write = nothing_to_do>
DEVICE void send_tile(Ring &r, const CUtensorMap *map, int4 corner, Write write_note = {}) {
    if (threadIdx.x == 0) {
        wait_until_empty(r);
        write_note();
        mbarrier_arrive_expecting(full(r), ROWS * COLUMNS * sizeof(f16));
#pragma unroll
        for (int first = 0; first < COLUMNS / BOX; first += CLUSTER) {
            int box = first + blockIdx.x % CLUSTER;
            uint32_t to = memory_of(r) + box * ROWS * UW_BOX_BYTES;
            if constexpr (CLUSTER == 1)
                load_box(to, map, moved(corner, 0, box * BOX), full(r));
            else
                tma_multicast(to, map, moved(corner, 0, box * BOX), full(r), (1 << CLUSTER) - 1);
        }
    }
    advance(r);
}

template <typename Tiling> DEVICE void send_step(Tiling &pipe, const call &x, int4 keys, step_note note) {
    keys = moved(keys, note.first_key);
    send_tile<Tiling::BN, Tiling::SIZE, Tiling::CLUSTER>(pipe.tiles, &x.k, keys,
                                                         [&] { pipe.board->steps[pipe.tiles.stage] = note; });
    send_tile<Tiling::BN, Tiling::VALUE_SIZE, Tiling::CLUSTER>(pipe.tiles, &x.v, keys);
}

// Each lane judges one tile of keys, so the reads of a block mask overlap.
template <bool EXTRAS, typename Tiling>
DEVICE void send_steps(Tiling &pipe, const call &x, const job_note &job) {
    const attention &a = x.a;
    constexpr int BM = Tiling::BM, BN = Tiling::BN;
    int first_query = job.first_query - blockIdx.x % Tiling::CLUSTER * BM;
    span queries = {first_query, min(first_query + Tiling::CLUSTER * BM, job.s.queries) - 1};
    span band = keys_in_band(a, job.s, queries);
    int4 corner = corner_of(a, job.s, KEYS, job.head / a.group);
    // A step is sent once it is known whether another follows. Queries that see nothing still need their
    // zeros, so they meet a tile past the end, which TMA fills with zeros.
    step_note pending = {job.s.keys, FIRST | MASKED};
    int first = FIRST;
    for (int start = EXTRAS ? band.first / BN * BN : band.first; start <= band.last; start += WARP * BN) {
        span keys = {start + (int)threadIdx.x * BN, start + (int)threadIdx.x * BN + BN - 1};
        coverage seen =
            EXTRAS ? tile_coverage(a, job.s, job.head, queries, keys) : band_covers(a, job.s, queries, keys);
        unsigned masked = __ballot_sync(ALL_LANES, seen == SOME);
        for (unsigned left = __ballot_sync(ALL_LANES, seen != NONE); left; left &= left - 1, first = 0) {
            int lane = __ffs(left) - 1;
            if (!first) send_step(pipe, x, corner, pending);
            pending = {start + lane * BN, first | (masked >> lane & 1 ? MASKED : 0)};
        }
    }
    send_step(pipe, x, corner, {pending.first_key, pending.flags | LAST});
}

template <bool EXTRAS, typename Tiling> DEVICE void produce(Tiling pipe, const call &x) {
    const attention &a = x.a;
    unsigned sent = 0;
    constexpr int CLUSTER = Tiling::CLUSTER, BM = Tiling::BM;
    for (unsigned number = blockIdx.x / CLUSTER; number < x.order.heads * x.order.per_head;
         number = draw_job<CLUSTER>(x, pipe.board, sent)) {
        job_note job = job_at<CLUSTER, BM>(x, number);
        if (CLUSTER == 1 && job.first_query >= job.s.queries) continue;
        int4 corner = moved(corner_of(a, job.s, QUERIES, job.head), job.first_query);
        job_note &note = pipe.board->jobs[sent++ % JOB_NOTES];
        send_tile<BM, Tiling::SIZE>(pipe.queries, &x.q, corner, [&] { note = job; });
        __syncwarp();
        send_steps<EXTRAS>(pipe, x, note);
    }
    if (threadIdx.x == 0) {
        wait_until_empty(pipe.tiles);
        pipe.board->steps[pipe.tiles.stage] = {0, STOP};
        mbarrier_arrive(full(pipe.tiles));
        for (int i = 1; CLUSTER > 1 && i < Tiling::STAGES; i++) { // the other block still signals to this one
            advance(pipe.tiles);
            wait_until_empty(pipe.tiles);
        }
    }
}
