// Which instructions exist, and the order between one kernel and the next.
#pragma once

#include "device/types.cuh"

// Every rung is compiled for every architecture, but launched only where its instructions exist.
#if __CUDA_ARCH__ >= 800
#define SINCE_SM80(...) __VA_ARGS__
#else
#define SINCE_SM80(...) __trap()
#endif

#if __CUDA_ARCH__ >= 900
#define SINCE_SM90(...) __VA_ARGS__
#else
#define SINCE_SM90(...) __trap()
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define ONLY_SM90(...) __VA_ARGS__
#else
#define ONLY_SM90(...) __trap()
#endif

// For __launch_bounds__: how many blocks to ask of an SM, where `wanted` is what an H100 holds without
// spilling.
static constexpr int blocks_that_fit([[maybe_unused]] int threads, int wanted) {
#if __CUDA_ARCH__ == 750
    return threads * wanted > 1024 ? 1024 / threads : wanted;
#elif __CUDA_ARCH__ >= 1000
    return wanted > 1 ? wanted - 1 : 1; // the code for these GPUs takes a few registers more
#else
    return wanted;
#endif
}

// The same for a kernel with no register to spare, where the code for older GPUs takes one more.
static constexpr int blocks_that_barely_fit(int threads, int wanted) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
    wanted--;
#endif
    return blocks_that_fit(threads, wanted);
}

// `launch` lets a kernel's blocks start while the kernel before is finishing, which hides the launch latency.
// This waits until that kernel's writes are visible. Before sm_90 there is nothing to wait for.
DEVICE void wait_for_earlier_writes() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// The next kernel may start once every block has said this, or has ended.
DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Both, as nearly every kernel wants them.
DEVICE void wait_for_earlier_kernels() { wait_for_earlier_writes(), let_next_kernel_start(); }

// Starts bringing a line into L2. That is safe before the wait, since all writes go through L2 too, and it
// keeps memory busy while the last blocks of the kernel before are finishing.
DEVICE void prefetch(const void *address) {
    ON_NVIDIA(asm volatile("prefetch.global.L2 [%0];" ::"l"(address)));
}

// The same for a run of aligned 16-byte chunks, at one thread's request. Before sm_90 it does nothing.
DEVICE void prefetch_run([[maybe_unused]] const void *first, [[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes));
#endif
}

// A policy that makes L2 drop these lines first, so that a stream does not wash out what will be used again.
DEVICE uint64_t read_once() {
    uint64_t policy = 0;
    SINCE_SM80(asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy)));
    return policy;
}

// The 32-bit address that instructions on shared memory take.
DEVICE uint32_t shared_address(const void *pointer) { return (uint32_t)__cvta_generic_to_shared(pointer); }

// Shared memory by its 32-bit address, for values of up to 16 bytes.
template <typename V> DEVICE V load_shared(uint32_t from) {
    return *(const V *)__cvta_shared_to_generic(from);
}
template <typename V> DEVICE void store_shared(uint32_t to, V value) {
    *(V *)__cvta_shared_to_generic(to) = value;
}

// A barrier for the first THREADS of a block, which leaves a producer warp out.
template <int THREADS> DEVICE void consumers_sync() {
    ON_NVIDIA(asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory"));
    ON_AMD(__trap());
}
