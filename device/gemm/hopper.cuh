// The steps of a Hopper GEMM: TMA fills a stage with boxes of a and b, and wgmma multiplies them.
#pragma once

#include "device/gemm/boxes.cuh"
#include "device/ptx/wgmma.cuh"

struct operand_maps {
    CUtensorMap a, b;
};

template <typename T>
DEVICE void request_box(uint32_t to, const CUtensorMap *map, const operand<T> &of, int outer, int k,
                        uint32_t barrier, int sharers = 1) {
    int x = of.along_k ? k : outer, y = of.along_k ? outer : k;
    if (sharers == 1)
        tma_load(to, map, x, y, barrier);
    else
        tma_multicast(to, map, x, y, barrier, (1 << sharers) - 1);
}

template <int BM, int BN> constexpr int STAGE_BYTES = (BM + BN) / BOX *BOX_BYTES;

// A stage holds a's boxes, then b's. Where the blocks of a cluster need the same b, each fetches a share for
// all.
template <int BM, int BN, int CLUSTER = 1, typename T>
DEVICE void request_stage(uint32_t stage, const operand_maps &maps, const gemm<T> &g, origin tile, int k,
                          uint32_t barrier, int rank = 0) {
    constexpr int A_BOXES = BM / BOX, SHARE = BN / BOX / CLUSTER;
    mbarrier_arrive_expecting(barrier, STAGE_BYTES<BM, BN>);
#pragma unroll
    for (int box = 0; box < A_BOXES; box++)
        request_box(stage + box * BOX_BYTES, &maps.a, g.a, tile.row + box * BOX, k, barrier);
#pragma unroll
    for (int i = 0, box = rank * SHARE; i < SHARE; i++, box++)
        request_box(stage + (A_BOXES + box) * BOX_BYTES, &maps.b, g.b, tile.column + box * BOX, k, barrier,
                    CLUSTER);
}

// wgmma must be told at compile time which way each operand runs.
template <bool A, bool B> struct directions {};

template <typename T, typename Loop> DEVICE void with_directions(const gemm<T> &g, Loop loop) {
    if (g.a.along_k)
        g.b.along_k ? loop(directions<true, true>()) : loop(directions<true, false>());
    else
        g.b.along_k ? loop(directions<false, true>()) : loop(directions<false, false>());
}

// Starts the product of two operands in shared memory, given their descriptors. It does not wait.
template <typename T, bool A_ALONG_K, bool B_ALONG_K, int TILES>
DEVICE void multiply_boxes(float (&sums)[TILES][4], uint64_t a, uint64_t b) {
    // A step is 16 of K: 32 bytes along a row, or 16 rows down. A descriptor counts in 16 bytes.
    constexpr int ALONG = 32 / 16, DOWN = 16 * UW_BOX_BYTES / 16;
    wgmma_begin();
#pragma unroll
    for (int step = 0; step < BK / 16; step++)
        wgmma<T, A_ALONG_K, B_ALONG_K>(sums, a + step * (A_ALONG_K ? ALONG : DOWN),
                                       b + step * (B_ALONG_K ? ALONG : DOWN));
    wgmma_commit();
}

// This warpgroup's box of a, times all of b's.
template <typename T, int BM, bool A_ALONG_K, bool B_ALONG_K, int TILES>
DEVICE void multiply_stage(directions<A_ALONG_K, B_ALONG_K>, float (&sums)[TILES][4], uint32_t stage,
                           int warpgroup) {
    multiply_boxes<T, A_ALONG_K, B_ALONG_K>(sums, wgmma_descriptor(stage + warpgroup * BOX_BYTES, BOX_BYTES),
                                            wgmma_descriptor(stage + BM / BOX * BOX_BYTES, BOX_BYTES));
}
