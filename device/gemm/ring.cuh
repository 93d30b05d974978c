// A ring of stages that TMA fills for warpgroups, in one block or in a cluster.
#pragma once

#include "device/gemm/cursor.cuh"
#include "device/gemm/hopper.cuh"
#include "device/ptx/cluster.cuh"

// One producer and two consumer warpgroups share the SM's 512 registers per lane of a warpgroup.
constexpr int PRODUCER_REGISTERS = 40, CONSUMER_REGISTERS = 232;

// A request takes its thread longer than a small tile's step takes the tensor cores, so each warp of the
// producer's warpgroup can take the steps in turn.
constexpr int PRODUCER_WARPS = WARPGROUP / WARP;

template <int BM, int BN, int STAGES, int CLUSTER = 1> struct ring {
    static constexpr int BYTES = STAGES * STAGE_BYTES<BM, BN>,
                         BARRIER_BYTES = STAGES * BARRIER_BYTES_PER_STAGE;
    static constexpr int count = STAGES;
    uint32_t stages, barriers;
    int stage = 0, lap = 0;
    unsigned blocks = CLUSTER; // a kernel that is launched in smaller clusters lowers this
};

#define RING_TEMPLATE int BM, int BN, int STAGES, int CLUSTER
#define RING ring<BM, BN, STAGES, CLUSTER>

template <RING_TEMPLATE> DEVICE uint32_t memory_of(RING r) {
    return r.stages + r.stage * STAGE_BYTES<BM, BN>;
}

// The whole block, or the whole cluster, calls this before any other use of the ring. A consumer warp arrives
// once at another block's `empty`, and `arriving_lanes` times at its own. At `full`, one producer arrives,
// and so does each of the `copiers`: see copies_arrive_at.
template <RING_TEMPLATE> DEVICE void open_ring(RING r, int arriving_lanes = 1, int copiers = 0) {
    constexpr int CONSUMER_WARPS = BM / 16;
    if (threadIdx.x == 0) {
        for (; r.stage < STAGES; r.stage++) {
            mbarrier_init(full(r), 1 + copiers);
            mbarrier_init(empty(r), CONSUMER_WARPS * (r.blocks - 1 + arriving_lanes));
        }
        mbarrier_publish_init();
    }
    __syncthreads();
    if constexpr (CLUSTER > 1) {
        cluster_arrive();
        cluster_wait();
    }
}

template <RING_TEMPLATE, typename T>
DEVICE void produce_tile(RING &r, const operand_maps &maps, const gemm<T> &g, origin tile, int rank = 0) {
    for (int k = 0; k < (int)g.k; k += BK, advance(r)) {
        wait_until_empty(r);
        request_stage<BM, BN, CLUSTER>(memory_of(r), maps, g, tile, k, full(r), rank);
    }
}

// Keeps the block alive until the last arrival from the rest of its cluster.
template <RING_TEMPLATE> DEVICE void drain(RING &r) {
    for (int i = 0; i < STAGES; i++, advance(r)) wait_until_empty(r);
}

template <RING_TEMPLATE> DEVICE void release(RING r) {
    unsigned lane = threadIdx.x % WARP;
    if constexpr (CLUSTER > 1) {
        if (lane < r.blocks) mbarrier_arrive_in_cluster(address_in_block(empty(r), lane));
    } else {
        if (lane == 0) mbarrier_arrive(empty(r));
    }
}

// For consumers whose lanes read the stage themselves, in a ring that was opened for a whole warp's arrivals:
// racecheck does not let one lane speak for its warp. A cluster is a pair.
template <RING_TEMPLATE> DEVICE void release_by_every_lane(RING r) {
    static_assert(CLUSTER <= 2);
    mbarrier_arrive(empty(r));
    if (CLUSTER == 2 && threadIdx.x % WARP == 0)
        mbarrier_arrive_in_cluster(address_in_block(empty(r), ~blockIdx.x % 2));
}

struct nothing_to_do {
    __device__ void operator()() const {}
};

// A stage's product is started before the one before it is waited for, so the tensor cores never run dry.
// `multiply(stage)` starts it, and `meanwhile()` is work for the time that it runs.
template <RING_TEMPLATE, int TILES, typename Depth, typename Multiply, typename Meanwhile = nothing_to_do>
DEVICE void consume_stages(RING &r, const Depth &depth, float (&sums)[TILES][4], Multiply multiply,
                           Meanwhile meanwhile = {}) {
    wgmma_clear(sums);
    RING previous = r;
#pragma unroll 1
    for (int k = 0; k < (int)depth; k += BK, previous = r, advance(r)) {
        wait_until_full(r);
        multiply(memory_of(r));
        wgmma_wait<1>();
        if (k > 0) release(previous);
        meanwhile();
    }
    wgmma_finish(sums);
    release(previous);
}

template <RING_TEMPLATE, typename T, int TILES, typename Meanwhile = nothing_to_do>
DEVICE void consume_tile(RING &r, const gemm<T> &g, int warpgroup, float (&sums)[TILES][4], int depth,
                         Meanwhile meanwhile = {}) {
    with_directions(g, [&](auto directions) {
        auto multiply = [&](uint32_t stage) { multiply_stage<T, BM>(directions, sums, stage, warpgroup); };
        consume_stages(r, depth, sums, multiply, meanwhile);
    });
}

template <RING_TEMPLATE, typename T>
DEVICE void consume_tile(RING &r, const gemm<T> &g, int warpgroup, float (&sums)[BN / 8][4]) {
    consume_tile(r, g, warpgroup, sums, g.k);
}

#undef RING
#undef RING_TEMPLATE
