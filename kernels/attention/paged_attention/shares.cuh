// Equal shares of a ragged batch. A unit is one tile against UNIT_KEYS keys. The units stand in one line, by
// sequence, head, tile and key, and each block takes as many as the next. So a block may have several tiles,
// and a tile several blocks, of which the last to finish merges their parts.
#pragma once

#include "merge.cuh"

#include "device/ptx/grid.cuh"
#include "device/reduce.cuh"

constexpr int UNIT_KEYS = 256; // fewer would not pay for a merge

struct sharing {
    int most_rows; // sequences with more are left to another kernel
    float *parts;  // two tiles of them for each block
    unsigned *counters;
};

// What a block does of one tile.
struct piece {
    query_tile tile;
    int first_key, end_key;
    int first_block, blocks; // that share the tile
    int units;
};

DEVICE int units_per_tile(paged_sequence s) { return max((unsigned)(s.keys + UNIT_KEYS - 1) / UNIT_KEYS, 1); }

// Dividing in 32 bits, where they suffice, is much quicker.
DEVICE int64_t quotient(int64_t a, int64_t b) { return a < b ? 0 : (uint64_t)a / (uint64_t)b; }

// The piece that begins at `unit`, in a block whose share ends before `end`.
template <int ROWS>
DEVICE piece piece_at(const paged_batch &b, unit_place place, int64_t unit, int64_t end, int64_t share) {
    int per_tile = units_per_tile(place.of), tiles = tiles_in<ROWS>(b, place.of);
    int item = per_tile == 1 ? place.within : quotient(place.within, per_tile);
    int done = place.within - (int64_t)item * per_tile, kv_head = tiles == 1 ? item : item / tiles;
    piece p = {tile_at<ROWS>(b, place.of, kv_head, item - kv_head * tiles)};
    p.units = min((int64_t)per_tile - done, end - unit);
    p.first_key = done * UNIT_KEYS;
    p.end_key = min((done + p.units) * UNIT_KEYS, place.of.keys);
    p.blocks = 1;
    if (p.units < per_tile) {
        p.first_block = quotient(unit - done, share);
        p.blocks = quotient(unit - done + per_tile - 1, share) - p.first_block + 1;
    }
    return p;
}

// A block's share, as it stands.
struct plan {
    census counted;
    int64_t share, unit, end;
    piece next; // if unit < end
};

template <int ROWS, typename Count>
DEVICE void find_next_piece(plan &own, const paged_batch &b, Count units_of) {
    if (own.unit < own.end)
        own.next =
            piece_at<ROWS>(b, find_unit(b, own.counted, units_of, own.unit), own.unit, own.end, own.share);
}

template <int ROWS, typename Count>
DEVICE plan make_plan(const paged_batch &b, tally counts, Count units_of) {
    plan own = {take_census(counts)};
    own.share = quotient(own.counted.total - 1, gridDim.x) + 1;
    own.unit = blockIdx.x * own.share, own.end = min(own.unit + own.share, own.counted.total);
    find_next_piece<ROWS>(own, b, units_of);
    return own;
}

// A plan from other readings is still right if each lane counts one sequence, and counts as it did.
DEVICE bool still_holds(const paged_batch &b, const plan &guess, tally then, tally now) {
    if (b.sequences > WARP) return false;
    paged_sequence was = guess.next.tile.of, is = guess.unit < guess.end ? read_sequence(b, was.number) : was;
    return __all_sync(ALL_LANES, then.units == now.units && was.keys == is.keys && was.tokens == is.tokens &&
                                     was.first_token == is.first_token);
}

// Calls `attend(piece, is_last)` for each piece of this block's share. The plan is first made while the
// kernel before is still finishing, from lengths that may be stale. The next kernel is let in when the end is
// near, or what it prefetched would be evicted.
template <int ROWS, typename Attend>
DEVICE void for_each_piece(const paged_batch &b, int most_rows, Attend attend) {
    auto units_of = [&](paged_sequence s) {
        return rows_of(b, s) > most_rows ? 0
                                         : (int64_t)(b.kv_heads * tiles_in<ROWS>(b, s)) * units_per_tile(s);
    };
    tally early = count_units(b, units_of);
    plan own = make_plan<ROWS>(b, early, units_of);
    const piece &p = own.next;
    int key = p.first_key + threadIdx.x / WARP * STEP; // more than a step would slow the kernel before
    if (own.unit < own.end && (unsigned)p.tile.kv_head < (unsigned)b.kv_heads && key < p.end_key)
        prefetch_step(b, listed_page(b, p.tile.of.number, key), p.tile.kv_head, key, p.end_key);
    wait_for_earlier_writes();
    if (own.share <= 1) let_next_kernel_start();

    tally counts = count_units(b, units_of);
    if (!still_holds(b, own, early, counts)) own = make_plan<ROWS>(b, counts, units_of);
    report_fault(b, counts.fault);
#pragma unroll 1
    while (own.unit < own.end) {
        own.unit += p.units;
        attend(p, own.unit == own.end);
        find_next_piece<ROWS>(own, b, units_of);
    }
}

// Merges the COUNT parts that the block has for each row, `pitch` floats apart in shared memory, and then
// those of the blocks that share the tile. It ends with a barrier.
template <typename T, int D, int ROWS, int COUNT>
DEVICE void finish_piece(const paged_batch &b, const sharing &shared, const piece &p, const float *own,
                         int pitch) {
    constexpr int ACROSS = D / 4, BATCH = 16, OWN_BATCH = COUNT < 8 ? COUNT : 8;
    // Only a block's first and last piece can be shared.
    auto shared_part = [&](int i, int row) {
        return shared.parts + (2 * p.first_block * ROWS + row) * PART_FLOATS<D> +
               (i ? 2 * i : 1) * ROWS * PART_FLOATS<D>;
    };
    int first_row = threadIdx.x / ACROSS, down = blockDim.x / ACROSS, column = threadIdx.x % ACROSS * 4;
    __syncthreads();
#pragma unroll 1
    for (int row = first_row; row < p.tile.rows; row += down) {
        auto part_at = [&](int i) { return own + i * pitch + row * PART_FLOATS<D>; };
        four_outputs four = merge_parts<D, OWN_BATCH>(COUNT, column, part_at);
        if (p.blocks == 1)
            store_outputs<T>(b, row_in(b, p.tile, row), column, four);
        else
            store_in_part<D>(shared_part(blockIdx.x - p.first_block, row), column, four);
    }
    if (p.blocks == 1) return __syncthreads();
    if (!is_last_block(shared.counters + p.first_block, p.blocks)) return;
#pragma unroll 1
    for (int row = first_row; row < p.tile.rows; row += down)
        store_outputs<T>(b, row_in(b, p.tile, row), column,
                         merge_parts<D, BATCH>(p.blocks, column, [&](int i) { return shared_part(i, row); }));
}

constexpr int MOST_BLOCKS_PER_SM = 4;

template <int ROWS> static size_t bytes_of_shared_parts(const uw_job *job) {
    return bytes_of_part(job) * 2 * ROWS * MOST_BLOCKS_PER_SM * job->gpu.sms;
}

// Two blocks an SM keep memory busy. Many tiles may be short ones, which only more blocks can overlap.
template <int ROWS> static int64_t blocks_to_share(const uw_job *job, const paged_batch &b, int most_per_sm) {
    int64_t tiles = b.query_starts ? b.tokens * b.group / ROWS + min(b.sequences, b.tokens)
                                   : b.tokens * ceil_div(b.group, ROWS);
    int64_t items = tiles * b.kv_heads,
            resident = job->gpu.sms * (items > job->gpu.sms ? most_per_sm : min(most_per_sm, 2));
    int64_t most_units = items * (b.most_keys ? ceil_div(b.most_keys, UNIT_KEYS) : 1);
    return most_units < resident ? most_units : resident;
}
