// What the fast rungs share. A run is WIDTH neighbouring weights: a chunk, or one where the matrix is not
// aligned.
#pragma once

#include "device/chunk.cuh"
#include "device/reduce.cuh"
#include "device/strided.cuh"
#include "gemv.cuh"

template <typename W, int WIDTH> DEVICE chunk load_run(const W *from) {
    if constexpr (WIDTH > 1) return *(const chunk *)from;
    if constexpr (sizeof(W) == 1) return {*(const uint8_t *)from};
    return {sizeof(W) == 2 ? *(const uint16_t *)from : *(const uint32_t *)from};
}

template <typename W> DEVICE sum_of<W> element_of(chunk run, int i) {
    uint32_t words[] = {run.x, run.y, run.z, run.w};
    if constexpr (sizeof(W) > 1) {
        return unpack<W>(run).at[i];
    } else if constexpr (IS_INTEGER<W>) {
        return (int8_t)(words[i / 4] >> i % 4 * 8);
    } else {
        float2 pair = unpack_fp8_pair<W>(words[i / 4] >> i % 4 / 2 * 16);
        return i % 2 ? pair.y : pair.x;
    }
}

// With few outputs, several blocks each take a part of K.
static inline int parts_for(const uw_job *job, int64_t blocks, int64_t steps) {
    constexpr int BLOCKS_PER_SM = 4, FEWEST_STEPS = 2;
    return max(min(job->gpu.sms * BLOCKS_PER_SM / blocks, steps / FEWEST_STEPS), (int64_t)1);
}
