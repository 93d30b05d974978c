// Blocks that stay take their tiles from a queue. If each took every so-manyth, those that met short tiles
// would run ahead, and tiles that share weights would no longer meet in L2. One thread of a cluster takes a
// number, and posts its tile in the shared memory of each block.
#pragma once

#include "device/gemm/problem.cuh"
#include "device/ptx/cluster.cuh"
#include "device/ptx/math.cuh"
#include "device/ptx/tma_runs.cuh"
#include "routing.cuh"

// A tile, or a warp's band of 16 rows in one.
struct __align__(16) expert_tile {
    int expert, row, rows, column;
};

constexpr int POSTS = 32; // far more tiles than the producer can be ahead, so a post needs no `empty` barrier
struct tile_posts {
    expert_tile tiles[POSTS];
    uint64_t barriers[POSTS];
};

struct tile_queue {
    const row_tile *tiles;
    const int *down;
    unsigned *taken; // wraps to zero after the last tile
    unsigned across, columns, band, blocks;
};

// Before the barrier that opens the ring.
DEVICE void open_posts(tile_posts *posts) {
    if (threadIdx.x >= POSTS) return;
    mbarrier_init(shared_address(&posts->barriers[threadIdx.x]), 1);
    mbarrier_publish_init();
}

// One thread of each block posts its tile number `turn`, which has no rows once the queue is empty.
DEVICE void post_tile(const tile_queue &queue, tile_posts *posts, unsigned turn) {
    expert_tile *post = &posts->tiles[turn % POSTS], tile = {};
    uint32_t barrier = shared_address(&posts->barriers[turn % POSTS]);
    unsigned is_pair = queue.blocks - 1;
    if (is_pair) mbarrier_arrive_expecting(barrier, sizeof tile);
    if (blockIdx.x & is_pair) return;

    unsigned down = *queue.down, count = down * queue.across, number = blockIdx.x >> is_pair;
    if (turn > 0) number = (gridDim.x >> is_pair) + atomicInc(queue.taken, count - 1);
    if (number < count) {
        origin at = tile_in_bands(down, queue.across, number, 1, queue.columns, queue.band);
        row_tile rows = queue.tiles[at.row];
        tile = {rows.expert, rows.first_row, rows.rows, (int)at.column};
    }
    if (is_pair) {
        for (int rank = 0; rank < 2; rank++)
            send_four_to_block(rank, shared_address(post), (const float(&)[4])tile, barrier);
    } else {
        *post = tile;
        mbarrier_arrive(barrier);
    }
}

DEVICE expert_tile posted_tile(const tile_posts *posts, unsigned turn) {
    mbarrier_wait(shared_address(&posts->barriers[turn % POSTS]), turn / POSTS % 2);
    return posts->tiles[turn % POSTS];
}
