// What the wgmma rungs' producer and consumers share: the tiles, the rings that carry them, and the notes
// that travel with them. A job is BM queries of one head. A step is a job's meeting with one tile of keys.
#pragma once

#include "device/attention/consumer.cuh"
#include "device/gemm/ring.cuh"
#include "device/gemm/tma_output.cuh"
#include "order.cuh"

constexpr int SHARED_BYTES = 227 * 1024;

struct job_note {
    sequence s;
    int head, first_query;
};

constexpr int MOST_STAGES = 8;

struct noticeboard {
    uint64_t query_barriers[2], tile_barriers[2 * MOST_STAGES], draw_barriers[MOST_STAGES];
    float2 draws[MOST_STAGES];
    job_note jobs[JOB_NOTES];
    step_note steps[MOST_STAGES];
};

// Heads are padded with zeros to these sizes. The blocks of a cluster take neighbouring jobs through the same
// steps, and each fetches a share of every tile for both. A third warpgroup of consumers leaves each fewer
// registers, and so shorter tiles of keys.
template <int SIZE_, int VALUE_SIZE_, int CLUSTER_ = 1, int WARPGROUPS = 2> struct tiling {
    static constexpr int SIZE = SIZE_, VALUE_SIZE = VALUE_SIZE_, CLUSTER = CLUSTER_;
    static constexpr int BM = 64 * WARPGROUPS, BN = WARPGROUPS == 3 ? 96 : SIZE <= 128 ? 128 : 64;
    static constexpr int CONSUMER_WARPS = BM / 16, THREADS = (1 + WARPGROUPS) * WARPGROUP;

    // From registers, a query is read once and not at every step. The widest outputs leave no room for that.
    static constexpr bool HOLDS_QUERIES = VALUE_SIZE <= 128, GATHERS = false;

    // The rings count in rows, of whole boxes. Keys and values alternate in one ring.
    static constexpr int QUERY_ROWS = BM * SIZE / BOX, TILE_ROWS = ceil_div(BN, BOX) * SIZE;
    static constexpr int OUTBOXES = QUERY_ROWS * UW_BOX_BYTES,
                         TILES = OUTBOXES + CONSUMER_WARPS * OUTBOX_BYTES_PER_WARP,
                         BOARD = SHARED_BYTES - 1024, ROOM = (BOARD - TILES) / (TILE_ROWS * UW_BOX_BYTES);
    static constexpr int STAGES = ROOM < MOST_STAGES ? ROOM : MOST_STAGES;
    static_assert(sizeof(noticeboard) <= SHARED_BYTES - BOARD && VALUE_SIZE <= SIZE);

    ring<BM, QUERY_ROWS - BM, 1> queries;
    ring<BM, TILE_ROWS - BM, STAGES, CLUSTER> tiles;
    noticeboard *board;
    outbox box; // a consumer warp's own
};

template <typename Tiling> DEVICE Tiling open_pipeline() {
    extern __shared__ __align__(BOX_ALIGNMENT) char memory[];
    noticeboard *board = (noticeboard *)(memory + Tiling::BOARD);
    uint32_t first = shared_address(memory);
    Tiling pipe = {{first, shared_address(board->query_barriers)},
                   {first + Tiling::TILES, shared_address(board->tile_barriers)},
                   board,
                   {first + Tiling::OUTBOXES}};
    if (Tiling::CLUSTER > 1 && threadIdx.x == 0)
        for (uint64_t &barrier : board->draw_barriers) mbarrier_init(shared_address(&barrier), 1);
    open_ring(pipe.queries);
    open_ring(pipe.tiles);
    return pipe;
}

struct call {
    CUtensorMap o, q, k, v;
    attention a;
    tile_order order;
    unsigned *counter; // from which blocks draw their jobs
    float *lse;        // or null
};
