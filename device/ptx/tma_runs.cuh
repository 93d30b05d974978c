// TMA without a tensor map: plain runs of bytes. Addresses and lengths are multiples of 16.
#pragma once

#include "device/ptx/tma.cuh"

// The bytes are counted on `barrier` as they land.
DEVICE void tma_load_run(uint32_t to, const void *from, int bytes, uint32_t barrier) {
    SINCE_SM90(asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
        "l"(from), "r"(bytes), "r"(barrier)
        : "memory"));
}

// With a `policy` for L2.
DEVICE void tma_load_run(uint32_t to, const void *from, int bytes, uint32_t barrier, uint64_t policy) {
    SINCE_SM90(asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
                            " [%0], [%1], %2, [%3], %4;" ::"r"(to),
                            "l"(from), "r"(bytes), "r"(barrier), "l"(policy)
                            : "memory"));
}

// Stores and additions join the groups of tma_store_commit.
DEVICE void tma_store_run(void *to, uint32_t from, int bytes) {
    SINCE_SM90(asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to),
                            "r"(from), "r"(bytes)
                            : "memory"));
}

// L2 does the additions.
DEVICE void tma_add_run(float *to, uint32_t from, int bytes) {
    SINCE_SM90(
        asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;" ::"l"(to),
                     "r"(from), "r"(bytes)
                     : "memory"));
}

// Waits until all of this thread's groups have reached global memory.
DEVICE void tma_store_finish() { SINCE_SM90(asm volatile("cp.async.bulk.wait_group 0;" ::: "memory")); }

// Orders this thread's TMA accesses to global memory with its ordinary ones, such as a release or an acquire.
DEVICE void fence_async_global() { SINCE_SM90(asm volatile("fence.proxy.async.global;" ::: "memory")); }
