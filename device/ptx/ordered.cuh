// Words through which blocks talk. Whoever acquires a released value also sees what was written before the
// release.
#pragma once

#include "device/types.cuh"

DEVICE void add_and_release(uint64_t *to, uint64_t amount) {
    ON_NVIDIA(asm volatile("red.release.gpu.global.add.u64 [%0], %1;" ::"l"(to), "l"(amount) : "memory"));
    ON_AMD(__hip_atomic_fetch_add(to, amount, __ATOMIC_RELEASE, WHOLE_GPU));
}

DEVICE uint64_t load_and_acquire(const uint64_t *from) {
    uint64_t word;
    ON_NVIDIA(asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory"));
    ON_AMD(word = __hip_atomic_load(from, __ATOMIC_ACQUIRE, WHOLE_GPU));
    return word;
}

DEVICE unsigned load_and_acquire(const unsigned *from) {
    unsigned word;
    ON_NVIDIA(asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(from) : "memory"));
    ON_AMD(word = __hip_atomic_load(from, __ATOMIC_ACQUIRE, WHOLE_GPU));
    return word;
}

// atomicInc that both releases and acquires.
DEVICE unsigned increment_in_order(unsigned *counter, unsigned last) {
    unsigned earlier;
    ON_NVIDIA(asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                           : "=r"(earlier)
                           : "l"(counter), "r"(last)
                           : "memory"));
    ON_AMD(earlier = __builtin_amdgcn_atomic_inc32(counter, last, __ATOMIC_ACQ_REL, "agent"));
    return earlier;
}

// For a word that one block writes while others poll it. It is read whole, and from L2, but orders no other
// access.
DEVICE uint64_t load_relaxed(const uint64_t *from) {
    uint64_t word;
    ON_NVIDIA(asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory"));
    ON_AMD(word = __hip_atomic_load(from, __ATOMIC_RELAXED, WHOLE_GPU));
    return word;
}

DEVICE void store_relaxed(uint64_t *to, uint64_t word) {
    ON_NVIDIA(asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory"));
    ON_AMD(__hip_atomic_store(to, word, __ATOMIC_RELAXED, WHOLE_GPU));
}

// The same for a word of the host's memory, which not every bus can update with an atomic.
DEVICE void store_for_host(unsigned *to, unsigned word) {
    ON_NVIDIA(asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(to), "r"(word) : "memory"));
    ON_AMD(__hip_atomic_store(to, word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM));
}
