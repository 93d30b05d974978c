// The loader warp draws a tile of keys, and fills a stage for each tile of queries that sees it.
//
// Tiles of keys add to a tile of dq in a fixed order, so that results repeat. Each waits only for tiles that
// were drawn before it. Those are already running, so there is no deadlock however few blocks are resident.
//
// Heads are taken in bunches that fit L2. Within a bunch, keys are drawn from last to first and walk down the
// queries. Under a causal mask each tile of keys then starts two steps ahead of the next to be drawn, and
// nobody waits. But that leaves the longest walks to the end, so the final bunch does both the other way.
#pragma once

#include "pipeline.cuh"

// Here, a head is a head of k and v in one entry of the batch.
struct schedule {
    int heads, bunch, final_bunch; // the first bunch may be short
    int key_tiles, parts;          // see split_groups
    int64_t query_tiles;           // as tiles_per_head counts them
};

template <int D> DEVICE key_work work_of(const attention &a, const schedule &plan, unsigned ticket) {
    unsigned from_end = plan.heads * plan.key_tiles - 1 - ticket, later_heads = from_end / plan.key_tiles;
    bool is_final = later_heads < plan.final_bunch;
    int first = is_final ? 0 : later_heads - (later_heads - plan.final_bunch) % plan.bunch;
    unsigned width = is_final ? plan.final_bunch : min(plan.bunch, plan.heads - first);
    unsigned place = from_end - first * plan.key_tiles;
    int head = first + place % width, batch = head / a.kv_heads;
    int tile = is_final ? plan.key_tiles - 1 - place / width : place / width;
    sequence_tile t = tile_of(a, KEYS, BN, (int64_t)batch * plan.key_tiles + tile);
    int packed_number = tile - t.first / BN - t.of.first_key / BN;
    int64_t first_query_tile =
        a.offsets.data ? t.of.first_query / BM<D> + packed_number : batch * ceil_div(a.queries, BM<D>);
    span walk = tiles_of(queries_in_band(a, t.of, rows_from(t.first, BN, t.of.keys)), BM<D>);
    int steps = t.first < t.of.keys ? (walk.last - walk.first + 1) * a.group : 0;
    return {t.of,
            head % a.kv_heads,
            t.first,
            first_query_tile,
            (int64_t)head * a.keys + t.of.first_key + t.first,
            is_final,
            is_final ? walk.last : walk.first,
            steps};
}

DEVICE int4 corner_of_keys(const attention &a, const schedule &plan, const key_work &w) {
    return moved(corner_of(a, w.of, KEYS, w.kv_head / plan.parts), w.first_key);
}

// A bit for each band of 16 rows above this one.
DEVICE unsigned bands_before(int row) { return __funnelshift_lc(~0U, 0, max(row, 0) / 16); }

template <int D, bool HAS_MASK>
DEVICE void write_note(step_note &note, const attention &a, const schedule &plan, const key_work &w,
                       unsigned walk, int step) {
    const sequence &s = w.of;
    int head = w.kv_head * a.group + step % a.group, along = step / a.group;
    int tile = w.start + (w.keys_ascend ? -along : along), query = tile * BM<D>;
    span adders = tiles_of(keys_in_band(a, s, rows_from(query, BM<D>, s.queries)), BN);
    int before = w.first_key / BN - adders.first, later = adders.last - w.first_key / BN;
    int diagonal = w.first_key - s.shift - query;
    note.is_stop = false;
    note.walk = walk;
    note.ends_keys = step == w.steps - 1;
    note.is_on_edge =
        band_covers(a, s, {query, query + BM<D> - 1}, {w.first_key, w.first_key + BN - 1}) != ALL;
    note.seen_by = {diagonal - a.ahead, diagonal + a.behind};
    span refined = HAS_MASK ? span{0, -1} : first_rows(a, s);
    note.refined_bands = bands_before(refined.last + 1 - query) & ~bands_before(refined.first - query);
    note.turn = w.keys_ascend ? before : later;
    note.ends_queries = (w.keys_ascend ? later : before) == 0;
    note.query_tile = head * plan.query_tiles + w.first_query_tile + tile;
    note.queries = s.queries - query, note.keys = s.keys - w.first_key;
    note.first_total = lse_index(a, s, head, query);
    note.first_part_row = w.first_part_row;
    note.query_corner = moved(corner_of(a, s, QUERIES, head), query);
    note.key_corner = corner_of_keys(a, plan, w);
}

template <int ROWS, int D>
DEVICE void request_boxes(boxes<ROWS, D> &tile, const CUtensorMap *map, int4 at, uint64_t &barrier) {
#pragma unroll
    for (at.x = 0; at.x < D; at.x += 64)
        load_box(shared_address(tile.box[at.x / 64]), map, at, shared_address(&barrier));
}

// lse goes to base 2, unless a mask may have made it too low for that.
template <int D>
DEVICE void copy_totals(shared_memory<D> &m, const attention &a, unsigned step, const query_totals *totals) {
    const step_note &note = m.notes[step % NOTE_SLOTS];
    int lane = threadIdx.x % WARP, queries = note.queries;
    totals += note.first_total;
#pragma unroll
    for (int i = 0; i < BM<D>; i += WARP) {
        query_totals found = i + lane < queries ? totals[i + lane] : query_totals{INFINITY, 0};
        m.lse[step % TOTAL_SLOTS][i + lane] = found.lse * (a.mask.data ? 1 : LOG2_E);
        m.minus_delta[step % TOTAL_SLOTS][i + lane] = -found.delta;
    }
}

template <int D> DEVICE void note_few_keys(step_note &note, const few_key_table &table) {
    int row = threadIdx.x % WARP * RUN, key = note.key_corner.y;
    int4 corner = note.query_corner;
    bool sees = row < min(note.queries, BM<D>) &&
                run_sees(table, corner.w, corner.z, corner.y + row, {key, key + BN - 1});
    unsigned runs = __ballot_sync(ALL_LANES, sees);
    if (row == 0) note.few_key_runs = runs;
}

template <int D> DEVICE void load_queries(shared_memory<D> &m, unsigned step, const gradient_maps &maps) {
    uint64_t &full = m.of_stage[step % STAGES].full;
    int4 corner = m.notes[step % NOTE_SLOTS].query_corner;
    mbarrier_arrive_expecting(shared_address(&full), sizeof m.stage[0]);
    request_boxes(m.stage[step % STAGES].q, &maps.q, corner, full);
    request_boxes(m.stage[step % STAGES].d_o, &maps.d_o, corner, full);
}

template <int D> DEVICE void prefetch_keys(const gradient_maps &maps, int4 corner) {
    for (corner.x = 0; corner.x < D; corner.x += 64)
        tma_prefetch(&maps.k, corner), tma_prefetch(&maps.v, corner);
}

template <int D>
DEVICE void load_keys(shared_memory<D> &m, unsigned walk, const gradient_maps &maps, int4 corner) {
    uint64_t &full = m.of_keys[0].full;
    wait_until_empty(m.of_keys, walk);
    mbarrier_arrive_expecting(shared_address(&full), sizeof m.k + sizeof m.v);
    request_boxes(m.k, &maps.k, corner, full);
    request_boxes(m.v, &maps.v, corner, full);
}

template <bool HAS_MASK, int D>
DEVICE void load_tiles(shared_memory<D> &m, const attention &a, const query_totals *totals,
                       const few_key_table &few_keys, const gradient_maps &maps, const schedule &plan,
                       uint64_t *tickets) {
    key_work &w = m.work;
    bool leads = threadIdx.x % WARP == 0;
    unsigned step = 0;
    for (unsigned walk = 0;; walk += w.steps > 0) {
        unsigned ticket = leads ? atomicAdd((unsigned *)tickets, 1) : 0;
        if ((ticket = __shfl_sync(ALL_LANES, ticket, 0)) >= plan.heads * plan.key_tiles) break;
        __syncwarp();
        if (leads) {
            w = work_of<D>(a, plan, ticket);
            if (w.steps > 0 && !a.offsets.data) prefetch_keys<D>(maps, corner_of_keys(a, plan, w));
        }
        __syncwarp();
        for (int along = 0; along < w.steps; along++, step = after(step)) {
            if (leads) write_note<D, HAS_MASK>(m.notes[step % NOTE_SLOTS], a, plan, w, walk, along);
            __syncwarp();
            copy_totals(m, a, step, totals);
            if (HAS_MASK) note_few_keys<D>(m.notes[step % NOTE_SLOTS], few_keys);
            wait_until_empty(m.of_stage, step);
            __syncwarp();
            if (!leads) mbarrier_arrive(shared_address(&m.of_stage[step % STAGES].full));
            if (leads) load_queries(m, step, maps);
            // The old keys are in use for a while yet, so the first two stages go ahead of the new ones.
            if (leads && along == min(1, w.steps - 1))
                load_keys(m, walk, maps, m.notes[step % NOTE_SLOTS].key_corner);
            __syncwarp();
        }
    }
    wait_until_empty(m.of_stage, step);
    if (leads) m.notes[step % NOTE_SLOTS] = {true};
    warp_arrive(m.of_stage[step % STAGES].full);
}
