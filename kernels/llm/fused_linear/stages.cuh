// A ring of stages between one producer warp and the consumer warps, and the room that it may take.
#pragma once

#include "device/gemm/cursor.cuh"
#include "device/ptx/cluster.cuh"
#include "device/ptx/math.cuh"
#include "device/ptx/tma_runs.cuh"

constexpr int MOST_STAGES = 8, FEWEST_STAGES = 3;

// An SM holds two blocks: this kernel's, and one of the next kernel, which is filling its own ring. Two
// blocks of one kernel would share that SM's bandwidth and finish last, and the hardware would gladly place
// them so. But a model's layers come with and without a norm in turn. The first kind takes more than half, so
// no SM has two of them, and the second all that is left beside one. A small SM holds one block.
static inline int64_t room_of(const uw_job *job, bool takes_turns = true) {
    constexpr int LARGER = 122 * 1024, RESERVED = 2048; // for the system, and the static variables
    int64_t all = job->gpu.shared_bytes + 1024;
    if (all < 3 * LARGER / 2) return all - RESERVED;
    return (!takes_turns ? all / 2 : job->tensors[NORM].dtype ? LARGER : all - LARGER) - RESERVED;
}

// The compiler would work an address in shared memory out again at each use, from a slow special register.
DEVICE uint32_t kept_address(const void *pointer) {
    return __shfl_sync(ALL_LANES, shared_address(pointer), 0);
}

struct cursor {
    uint32_t barriers;
    int count, stage = 0, lap = 0;
};

DEVICE cursor open_stages(int stages, int readers) {
    __shared__ alignas(uint64_t) char barriers[MOST_STAGES * BARRIER_BYTES_PER_STAGE];
    cursor first = {kept_address(barriers), stages}, mine = {first.barriers, stages, (int)threadIdx.x};
    if (threadIdx.x < stages) {
        mbarrier_init(full(mine), 1);
        mbarrier_init(empty(mine), readers);
        mbarrier_publish_init();
    }
    __syncthreads();
    return first;
}

// Every thread that read the stage arrives: racecheck does not let one lane speak for its warp.
DEVICE void release(cursor c) { mbarrier_arrive(empty(c)); }
