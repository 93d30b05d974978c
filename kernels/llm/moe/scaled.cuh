// FP8 weights that meet 16-bit tokens are widened on their way to the tensor cores.
#pragma once

#include "kernels/llm/fused_linear/weights.cuh"

template <typename T> DEVICE chunk scaled(uint2 eight, float scale) {
    floats<bf16> exact = unpack<bf16>(widen<bf16, e4m3>({eight.x, eight.y}, 0));
    floats<T> values;
#pragma unroll
    for (int i = 0; i < PER_CHUNK<T>; i++) values.at[i] = exact.at[i] * scale;
    return pack(values);
}

// Before sm_89 no instruction converts e4m3 to f16, and the way through bf16 is the shortest.
template <typename T, typename W> DEVICE chunk as_operand(chunk weights, int part) {
#if __CUDA_ARCH__ < 890
    if constexpr (sizeof(W) == 1 && !IS_BF16<T>)
        return scaled<T>(part ? uint2{weights.z, weights.w} : uint2{weights.x, weights.y}, 1);
#endif
    return widen<T, W>(weights, part);
}
