// A warp sends its band of outputs through shared memory, 16x64 at a time, and TMA writes whole cache lines
// while the warp moves on. It needs no barrier with other warps.
#pragma once

#include "device/gemm/boxes.cuh"
#include "device/ptx/mma.cuh"

constexpr int OUTBOX_SLOTS = 2, SLOT_BYTES = 16 * UW_BOX_BYTES,
              OUTBOX_BYTES_PER_WARP = OUTBOX_SLOTS * SLOT_BYTES;

struct outbox {
    uint32_t memory;
    unsigned sent = 0;
};

// Waits until TMA has read the older slot. Lane 0 must commit one group of stores for each slot that it
// takes.
template <int SLOTS = OUTBOX_SLOTS> DEVICE uint32_t next_slot(outbox &box) {
    if (threadIdx.x % WARP == 0) tma_store_wait<SLOTS - 1>();
    __syncwarp();
    return box.memory + box.sent++ % SLOTS * SLOT_BYTES;
}

// Two 16x8 tiles, the first of which is the slot's number `tile`.
DEVICE void fill_slot(uint32_t slot, int tile, four_fragments both) {
    unsigned lane = threadIdx.x % WARP;
    store_fragments(slot + swizzled_offset(lane % 16, tile + lane / 16), both);
}

template <typename T, int SLOTS = OUTBOX_SLOTS, int TILES>
DEVICE void send_band(outbox &box, const CUtensorMap *map, origin band, float (&outputs)[TILES][4]) {
    unsigned lane = threadIdx.x % WARP;
#pragma unroll
    for (int first = 0; first < TILES; first += 8) {
        uint32_t slot = next_slot<SLOTS>(box);
#pragma unroll
        for (int tile = 0; tile < 8; tile += 2) {
            const float *left = outputs[first + tile], *right = outputs[first + tile + 1];
            fill_slot(slot, tile,
                      {pack_pair<T>(left[0], left[1]), pack_pair<T>(left[2], left[3]),
                       pack_pair<T>(right[0], right[1]), pack_pair<T>(right[2], right[3])});
        }
        fence_before_async_reads();
        __syncwarp();
        if (lane == 0) {
            tma_store(map, band.column + 8 * first, band.row, slot);
            tma_store_commit();
        }
    }
}
