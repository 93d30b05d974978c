// The tensor memory accelerator (TMA) copies a box of a tensor between global and shared memory, at one
// thread's request. It reads zeros and drops writes outside the tensor. Coordinates go from the innermost
// axis outwards.
#pragma once

#include "core/rung.h"
#include "device/ptx/mbarrier.cuh"

// The swizzle repeats every 8 rows of 128 bytes, and is worked out from the address, so boxes start on a
// multiple.
constexpr int BOX_ALIGNMENT = 8 * UW_BOX_BYTES;

// Where a 16-byte chunk of a row lies in a swizzled box. Any 8 rows put one column's chunks in all 32 banks.
DEVICE int swizzled_offset(int row, int chunk) { return row * UW_BOX_BYTES + (chunk ^ (row & 7)) * 16; }

// A store clips a row only to the next 16 bytes, and overwrites whatever lies between.
static inline bool rows_are_whole_chunks(const uw_tensor *tensor) {
    return tensor->shape[tensor->rank - 1] * uw_dtype_size(tensor->dtype) % UW_CHUNK_BYTES == 0;
}

DEVICE void tma_prefetch_map(const CUtensorMap *map) {
    SINCE_SM90(asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory"));
}

// A load counts its bytes on `barrier` as they land.
DEVICE void tma_load(uint32_t to, const CUtensorMap *map, int x, int y, uint32_t barrier) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                            " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
                            "l"(map), "r"(x), "r"(y), "r"(barrier)
                            : "memory"));
}

// With a `policy` for L2, such as read_once().
DEVICE void tma_load_box(uint32_t to, const CUtensorMap *map, int x, int y, uint32_t barrier,
                         uint64_t policy) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                            ".L2::cache_hint [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
                            "l"(map), "r"(x), "r"(y), "r"(barrier), "l"(policy)
                            : "memory"));
}

DEVICE void tma_load(uint32_t to, const CUtensorMap *map, int x, int y, int z, uint32_t barrier) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                            " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
                            "l"(map), "r"(x), "r"(y), "r"(z), "r"(barrier)
                            : "memory"));
}

// One read from L2 lands in each of `blocks` (a bit per rank in the cluster), at the same place and barrier.
DEVICE void tma_multicast(uint32_t to, const CUtensorMap *map, int x, int y, uint32_t barrier,
                          uint16_t blocks) {
    ONLY_SM90(asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                           ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
                           "l"(map), "r"(x), "r"(y), "r"(barrier), "h"(blocks)
                           : "memory"));
}

// Starts bringing a box of a matrix into L2.
DEVICE void tma_prefetch(const CUtensorMap *map, int x, int y) {
    SINCE_SM90(asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(map), "r"(x),
                            "r"(y)));
}

// Between a thread's own writes to shared memory and the barrier after which TMA or wgmma reads them.
DEVICE void fence_before_async_reads() {
    SINCE_SM90(asm volatile("fence.proxy.async.shared::cta;" ::: "memory"));
}

DEVICE void tma_store(const CUtensorMap *map, int x, int y, uint32_t from) {
    SINCE_SM90(
        asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(map),
                     "r"(x), "r"(y), "r"(from)
                     : "memory"));
}

DEVICE void tma_store(const CUtensorMap *map, int x, int y, int z, uint32_t from) {
    SINCE_SM90(asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group"
                            " [%0, {%1, %2, %3}], [%4];" ::"l"(map),
                            "r"(x), "r"(y), "r"(z), "r"(from)
                            : "memory"));
}

// Closes a group of this thread's stores.
DEVICE void tma_store_commit() { SINCE_SM90(asm volatile("cp.async.bulk.commit_group;" ::: "memory")); }

// Waits until all groups but the newest PENDING have read their shared memory.
template <int PENDING> DEVICE void tma_store_wait() {
    SINCE_SM90(asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory"));
}
