// A cluster is a few blocks that run at the same time on neighbouring SMs, and can reach each other's shared
// memory. A block must have started before it is reached, and must not exit while others may still reach it.
#pragma once

#include "device/ptx/grid.cuh"

DEVICE int rank_in_cluster() {
    int rank = 0;
    SINCE_SM90(asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank)));
    return rank;
}

// The cluster's barrier comes in two halves, so that work fits between them. Arriving publishes no writes but
// those that mbarrier_publish_init names, which makes it cheap.
DEVICE void cluster_arrive() {
    SINCE_SM90(asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory"));
}
DEVICE void cluster_wait() { SINCE_SM90(asm volatile("barrier.cluster.wait.aligned;" ::: "memory")); }

// The whole barrier, after which each block sees all that the others wrote before it.
DEVICE void cluster_sync() {
    SINCE_SM90(asm volatile("barrier.cluster.arrive.aligned;" ::: "memory"));
    cluster_wait();
}

// The same variable as `*pointer`, in the block with this rank.
template <typename T> DEVICE T *pointer_in_block(T *pointer, [[maybe_unused]] int rank) {
    SINCE_SM90(asm("mapa.u64 %0, %0, %1;" : "+l"(pointer) : "r"(rank)));
    return pointer;
}

// The same place as `address`, in the shared memory of the block with this rank.
DEVICE uint32_t address_in_block(uint32_t address, int rank) {
    SINCE_SM90(asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank)));
    return address;
}

// Writes to another block, and counts the 8 bytes on that block's barrier.
DEVICE void send_to_block(int rank, uint32_t to, float2 value, uint32_t barrier) {
    SINCE_SM90(asm volatile(
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0], {%1, %2}, [%3];" ::"r"(
            address_in_block(to, rank)),
        "f"(value.x), "f"(value.y), "r"(address_in_block(barrier, rank))
        : "memory"));
}

// Writes four floats to a block of the cluster, and counts their bytes on that block's barrier.
DEVICE void send_four_to_block(int rank, uint32_t to, const float (&four)[4], uint32_t barrier) {
    SINCE_SM90(asm volatile(
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
            address_in_block(to, rank)),
        "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3]), "r"(address_in_block(barrier, rank))
        : "memory"));
}
