// The two ways to fill a stage. A full page is nine boxes for the TMA unit. Anything else is gathered row by
// row with cp.async, which writes zeros where there is no key: a weight of 0 would not hide a NaN.
#pragma once

#include "stages.cuh"

#include "device/ptx/cp_async.cuh"
#include "device/ptx/ring_copies.cuh"

// Rows of q or of the keys, or NO_KEY. Warp w loads rows 8w to 8w + 7 of a tile, and eight lanes share two.
struct sources {
    int rows[2];
};

// What entry_for gave for those two.
struct entries {
    int at[2];
};

DEVICE int loaded_row(int which) {
    return thread_in_block() / WARP * 8 + thread_in_block() % WARP / 8 + 4 * which;
}

DEVICE void begin_piece(cursor &c, const latent &p, const sharing &s, int step) {
    c.holds = c.steps_left ? QUERIES_TILE : NOTHING;
    if (c.holds == NOTHING) return;
    int slots = slots_of_item(p, s, c.item), steps = min((int64_t)steps_for(slots) - step, c.steps_left);
    c.kind = step ? JOINED : steps < steps_for(slots) ? BEGUN : WHOLE;
    c.slot = step * BN, c.end_slot = min(slots, (step + steps) * BN), c.steps_left -= steps;
    c.of = tile_of(s, c.item, blockIdx.x % s.team_size);
}

DEVICE void move_on(cursor &c, const latent &p, const sharing &s) {
    if (c.holds == NOTHING) return;
    if (c.holds == LAST_KEYS_TILE) return c.item++, begin_piece(c, p, s, 0);
    if (c.holds == KEYS_TILE) c.slot += BN;
    c.holds = c.slot + BN < c.end_slot ? KEYS_TILE : LAST_KEYS_TILE;
}

DEVICE bool has_keys(const cursor &c) { return c.holds == KEYS_TILE || c.holds == LAST_KEYS_TILE; }

DEVICE entries read_entries(const cursor &c, const latent &p) {
    entries own = {};
#pragma unroll
    for (int i = 0, slot = c.slot + loaded_row(0); i < 2; i++, slot += 4)
        if (has_keys(c) && slot < c.end_slot) own.at[i] = entry_for(p, c.of.group, slot);
    return own;
}

DEVICE sources look_up(const cursor &c, entries own, const latent &p) {
    sources from = {NO_KEY, NO_KEY};
#pragma unroll
    for (int i = 0; i < 2; i++) {
        int row = c.of.first_row + loaded_row(i), slot = c.slot + loaded_row(i);
        if (c.holds == QUERIES_TILE && row < p.rows) from.rows[i] = c.of.group * p.rows + row;
        if (has_keys(c) && slot < c.end_slot) from.rows[i] = key_in_slot(p, c.of.group, slot, own.at[i]);
    }
    return from;
}

DEVICE const uint16_t *source_row(const cursor &c, int row, const latent &p) {
    return row == NO_KEY ? p.q : c.holds == QUERIES_TILE ? p.q + row * p.q_pitch : p.keys + row * p.key_pitch;
}

// A chunk that a row only partly fills may reach past the tensor. Its eight lanes move a value each.
DEVICE void store_partial_chunks(int stage, const cursor &c, sources from, const latent &p) {
    int member = thread_in_block() % 8, column = p.width / 8 * 8 + member;
#pragma unroll
    for (int i = 0; i < 2; i++) {
        uint32_t box = address_of(stage) + column / BOX * BOX_BYTES;
        bool exists = from.rows[i] != NO_KEY && column < p.width;
        store_shared<uint16_t>(box + swizzled_offset(loaded_row(i), column % BOX / 8) + 2 * member,
                               exists ? source_row(c, from.rows[i], p)[column] : 0);
    }
    __syncwarp(); // lane 0 publishes them with the note
}

// A kernel for keys of the FULL width has no bounds to check.
template <bool FULL> DEVICE void gather_rows(int stage, const cursor &c, sources from, const latent &p) {
    int column = thread_in_block() % 8 * 8;
#pragma unroll
    for (int i = 0; i < 2; i++) {
        bool exists = from.rows[i] != NO_KEY;
        const uint16_t *row = source_row(c, from.rows[i], p);
        uint32_t to = address_of(stage) + swizzled_offset(loaded_row(i), thread_in_block() % 8);
        if constexpr (FULL) {
#pragma unroll
            for (int box = 0; box < BOXES; box++)
                copy_chunk_async_if<false>(exists, to + box * BOX_BYTES, row + column + box * BOX);
        } else {
#pragma unroll 1
            for (int at = column; at < UW_LATENT_MOST_WIDTH; at += BOX, to += BOX_BYTES)
                if (at >= p.width || at + 8 <= p.width)
                    copy_chunk_async_if<false>(exists && at < p.width, to, row + (at < p.width ? at : 0));
        }
    }
    copies_arrive_at(landed(stage));
}

DEVICE void request_page(int stage, int first_row, const CUtensorMap *pages) {
    mbarrier_arrive_expecting(landed(stage), TILE_BYTES);
#pragma unroll
    for (int box = 0; box < BOXES; box++)
        tma_load(address_of(stage) + box * BOX_BYTES, pages, box * BOX, first_row, landed(stage));
}

// Each summer arrives for its copies, and one lane of each warp again, for its part of the note.
constexpr int LOADERS_ARRIVALS = SUMMERS + SUMMERS / WARP;

// All summers call this, once none of them needs the stage.
template <bool FULL>
DEVICE void fill_stage(int stage, const cursor &c, sources from, const latent &p, const CUtensorMap *pages) {
    note &n = board().notes[stage];
    int thread = thread_in_block(), lane = thread & (WARP - 1), warp = thread >> 5;
    unsigned filled = (from.rows[0] != NO_KEY) << lane / 8 | (from.rows[1] != NO_KEY) << (4 + lane / 8);
    filled |= __shfl_xor_sync(ALL_LANES, filled, 8), filled |= __shfl_xor_sync(ALL_LANES, filled, 16);
    if (lane == 0) ((uint8_t *)&n.filled)[warp] = filled;
    bool leads = thread == 0;
    if (leads) n.holds = c.holds, n.first_slot = c.slot, n.of = c.of, n.kind = c.kind;

    bool is_page = p.lengths && has_keys(c) && c.slot + BN <= c.end_slot && from.rows[0] != NO_KEY;
    bool gathers = !is_page && c.holds != NOTHING;
    if (!FULL && gathers && p.width % 8) store_partial_chunks(stage, c, from, p);
    if (is_page && leads)
        request_page(stage, from.rows[0], pages);
    else if (lane == 0)
        mbarrier_arrive(landed(stage));
    if (gathers)
        gather_rows<FULL>(stage, c, from, p);
    else
        mbarrier_arrive(landed(stage));
}

// Keeps a warp's cursor for its next load, and asks for its entries, which arrive during the product.
DEVICE entries plan_load(int warp, const cursor &c, const latent &p) {
    __syncwarp();
    if (threadIdx.x % WARP == 0) board().cursors[warp] = c;
    __syncwarp();
    return read_entries(c, p);
}

DEVICE entries plan_first_load(int warp, const latent &p, const sharing &s) {
    cursor c = {.item = board().start.item, .steps_left = board().start.steps};
    begin_piece(c, p, s, board().start.step);
    return plan_load(warp, c, p);
}

template <bool FULL>
DEVICE entries load_next(int stage, int warp, entries own, const latent &p, const sharing &s,
                         const CUtensorMap *pages) {
    fill_stage<FULL>(stage, board().cursors[warp], look_up(board().cursors[warp], own, p), p, pages);
    cursor c = board().cursors[warp];
    move_on(c, p, s);
    return plan_load(warp, c, p);
}
