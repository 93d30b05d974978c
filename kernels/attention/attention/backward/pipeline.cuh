// What the warps of the wgmma rung share: the tiles, the barriers, and the loader's notes.
//
//     loader --stage--> key warpgroups --ds--> query warpgroup --outbox--> adders --> sums of dq in L2
//                  '--> usher --------turn--'
#pragma once

#include "device/attention/wgmma_steps.cuh"
#include "device/ptx/tma_runs.cuh"
#include "gradient.cuh"

// A block keeps BN keys, and takes a step for each tile of BM queries. Heads are padded to D columns. Either
// D fills a thread's registers: dk, dv, s and dp take 192.
constexpr int BN = 128, KEY_WARPS = BN / 16, QUERY_WARPS = 4, STAGES = 3, DS_SLOTS = 2;
template <int D> constexpr int BM = 8192 / D;

// The loader writes a step's totals before its stage is free, and its note is read until its dq is sent.
constexpr int TOTAL_SLOTS = STAGES + 1, NOTE_SLOTS = 8;
static_assert(NOTE_SLOTS >= TOTAL_SLOTS + DS_SLOTS + 1);

// A step's share of dq is two squares of 64x64: side by side if D is 128, and otherwise one above the other.
constexpr int SQUARE = 64, SQUARES = 2, SQUARE_FLOATS = SQUARE * SQUARE;

// A tile is one swizzled box for each 64 columns.
template <int ROWS, int COLUMNS> struct __align__(BOX_ALIGNMENT) boxes {
    char box[COLUMNS / 64][ROWS * UW_BOX_BYTES];
};

struct gradient_maps {
    CUtensorMap q, d_o, k, v, dq, dk, dv;
};

// All that the other warps know of a step. Only the loader knows of sequences and their bands.
struct step_note {
    bool is_stop, ends_keys; // there is no step at all; it is the last for these keys
    bool is_on_edge;         // of the band: key r is seen by queries r + seen_by.first to r + seen_by.last
    bool ends_queries;       // no other keys add to this tile of dq afterwards
    span seen_by;
    unsigned refined_bands; // a bit for each 16 queries that are among first_rows
    unsigned few_key_runs;  // under a mask, a bit for each RUN of which run_sees holds
    int queries, keys;      // from the tiles' first to the end of the sequence
    int turn;               // how many tiles of keys add to this tile of dq first
    int query_tile;
    unsigned walk; // how many tiles of keys the block had before these
    int64_t first_total, first_part_row;
    int4 query_corner, key_corner;
};

struct outbox_note {
    int query_tile; // negative for "stop"
    bool is_first;
};

// The tile of keys that the loader has drawn.
struct key_work {
    sequence of;
    int kv_head, first_key;
    int64_t first_query_tile; // of the sequence
    int64_t first_part_row;
    bool keys_ascend;
    int start, steps; // the walk takes each head of the group in turn, and then the next tile of queries
};

struct handover {
    uint64_t full, empty;
};

template <int D> struct shared_memory {
    static constexpr int OUTBOXES = D / 64; // as many as there is room for
    boxes<BN, D> k, v;
    struct {
        boxes<BM<D>, D> q, d_o;
    } stage[STAGES];
    boxes<BN, BM<D>> ds[DS_SLOTS]; // transposed: a row is a key
    float4 outboxes[OUTBOXES][SQUARE_FLOATS / 4];

    float lse[TOTAL_SLOTS][BM<D>], minus_delta[TOTAL_SLOTS][BM<D>]; // see copy_totals
    key_work work;                                                  // the loader has few registers
    step_note notes[NOTE_SLOTS];
    outbox_note outbox_notes[SQUARES];
    handover of_keys[1], of_stage[STAGES], of_ds[DS_SLOTS];
    uint64_t outbox_empty[OUTBOXES], square_ready[SQUARES];
};

// In the workspace. Each tile of dq has f32 sums, and a count of the squares added to them.
struct running_sums {
    float *sums;
    uint64_t *added, *tickets;
    float *parts; // if groups are split: [batch, kv_heads, keys, 2 D], with dk beside dv
};

DEVICE span rows_from(int first, int count, int length) { return {first, min(first + count, length) - 1}; }

// Each part counts the block's steps. That says where a step is in each ring, and on which lap. The count
// wraps where all of the rings do.
DEVICE unsigned after(unsigned step) { return step + 1 == STAGES * NOTE_SLOTS ? 0 : step + 1; }

template <int SLOTS> DEVICE void wait_until_full(handover (&ring)[SLOTS], unsigned step) {
    mbarrier_wait(shared_address(&ring[step % SLOTS].full), step / SLOTS % 2);
}

template <int SLOTS> DEVICE void wait_until_empty(handover (&ring)[SLOTS], unsigned step) {
    mbarrier_wait(shared_address(&ring[step % SLOTS].empty), step / SLOTS % 2 ^ 1);
}

// Every lane arrives, since racecheck does not let one speak for its warp.
DEVICE void warp_arrive(uint64_t &barrier) {
    __syncwarp();
    mbarrier_arrive(shared_address(&barrier));
}

template <int D> DEVICE void open_barriers(shared_memory<D> &m) {
    auto open = [](handover &h, int fillers, int readers) {
        mbarrier_init(shared_address(&h.full), fillers);
        mbarrier_init(shared_address(&h.empty), readers);
    };
    open(m.of_keys[0], 1, (KEY_WARPS + QUERY_WARPS) * WARP);
    for (handover &h : m.of_stage) open(h, WARP, KEY_WARPS * WARP + 1);
    for (handover &h : m.of_ds) open(h, KEY_WARPS * WARP + 1, QUERY_WARPS * WARP);
    for (uint64_t &barrier : m.outbox_empty) mbarrier_init(shared_address(&barrier), 1);
    for (uint64_t &barrier : m.square_ready) mbarrier_init(shared_address(&barrier), QUERY_WARPS * WARP);
    mbarrier_publish_init();
}

// The descriptor of a tile from this row down.
template <int ROWS, int COLUMNS> DEVICE uint64_t operand_of(const boxes<ROWS, COLUMNS> &tile, int row = 0) {
    return wgmma_descriptor(shared_address(&tile) + row * UW_BOX_BYTES, ROWS * UW_BOX_BYTES);
}

// The warp's memory may be reused once TMA has read what it sent.
DEVICE void finish_sending() {
    if (threadIdx.x % WARP == 0) tma_store_wait<0>();
    __syncwarp();
}
