// The order in which tiles are worked on. It goes head by head, so that blocks which run together share what
// they visit in L2, and within a head from the tile with most to do. Here, the heads of a whole batch count
// as one list.
#pragma once

#include "device/attention/mask.cuh"

// The last `mixed` heads go together, so that the final tiles are all short and the blocks end at the same
// time.
struct tile_order {
    unsigned heads, per_head, mixed;
};

// `heads` is of one sequence. About `last_tiles` are mixed, unless all have as much to do.
static __host__ __device__ inline tile_order order_of(const attention &a, side of, int rows, int heads,
                                                      unsigned last_tiles) {
    unsigned length = of == QUERIES ? a.queries : a.keys, all = heads * (a.offsets.data ? 1 : a.batch);
    unsigned per_head = a.offsets.data ? length / rows + a.sequences : (length + rows - 1) / rows;
    bool is_uneven = a.ahead < a.behind || has_extras(a);
    return {all, per_head, is_uneven ? min(all, (last_tiles + per_head - 1) / per_head) : 0};
}

struct head_tile {
    sequence of;
    int head, first;
};

// Under a causal mask, the last queries and the first keys have the most to do.
DEVICE head_tile tile_at(const attention &a, const tile_order &order, side of, int rows, unsigned heads,
                         unsigned number) {
    unsigned plain = order.heads - order.mixed, head = number / order.per_head,
             rank = number % order.per_head;
    if (head >= plain) {
        number -= plain * order.per_head;
        head = plain + number % order.mixed, rank = number / order.mixed;
    }
    unsigned tile = of == QUERIES ? order.per_head - 1 - rank : rank;
    if (!a.offsets.data) return {sequence_of(a, head / heads), int(head % heads), int(tile) * rows};
    sequence_tile packed = tile_of(a, of, rows, tile);
    return {packed.of, (int)head, packed.first};
}

// The same for a grid with a block for each tile. A few waves of small blocks are mixed.
DEVICE head_tile tile_of_block(const attention &a, side of, int rows, int heads, unsigned number,
                               int sharers = 1) {
    constexpr unsigned LAST_BLOCKS = 1024;
    return tile_at(a, order_of(a, of, rows, heads, LAST_BLOCKS / sharers), of, rows, heads, number);
}
