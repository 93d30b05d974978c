// cp.async copies from global to shared memory without passing through registers, and without waiting.
#pragma once

#include "device/ptx/grid.cuh"

DEVICE void copy_chunk_async(uint32_t to, const void *from) {
    SINCE_SM80(asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory"));
}

// Four bytes, at any multiple of four. Copies this small must go through L1.
DEVICE void copy_word_async(uint32_t to, const void *from) {
    SINCE_SM80(asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from) : "memory"));
}

// Closes a group of this thread's copies.
DEVICE void copies_commit() { SINCE_SM80(asm volatile("cp.async.commit_group;" ::: "memory")); }

// Waits until all of this thread's groups but the newest PENDING have landed.
template <int PENDING> DEVICE void copies_wait() {
    SINCE_SM80(asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory"));
}

// Writes zeros, and reads nothing, where it is not `wanted`. The address must still be valid.
// L2 drops first the lines that are read ONCE.
template <bool ONCE> DEVICE void copy_chunk_async_if(bool wanted, uint32_t to, const void *from) {
    if constexpr (ONCE) {
        [[maybe_unused]] uint64_t policy = read_once();
        SINCE_SM80(asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(to),
                                "l"(from), "r"(wanted ? 16 : 0), "l"(policy)
                                : "memory"));
    } else {
        SINCE_SM80(asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                                "r"(wanted ? 16 : 0)
                                : "memory"));
    }
}

// Does not wait where the GPU has cp.async, and is a plain copy where it has not.
// For values of 4 or 16 bytes.
template <typename V> DEVICE void start_copy(V *to, const V *from) {
#if __CUDA_ARCH__ >= 800
    (sizeof(V) == 4 ? copy_word_async : copy_chunk_async)(shared_address(to), from);
#else
    *to = *from;
#endif
}

// After this, all of the block's copies are visible to all of its threads.
DEVICE void block_finish_copies() {
#if __CUDA_ARCH__ >= 800
    copies_commit();
    copies_wait<0>();
#endif
    __syncthreads();
}
