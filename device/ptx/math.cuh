// Arithmetic that C has no spelling for.
#pragma once

#include "device/ptx/grid.cuh"

constexpr float LOG2_E = 1.4426950408889634f;

// 2^x in one instruction, good to 2 ulp. Results under 2^-126 become zero.
DEVICE float fast_exp2(float x) {
    ON_NVIDIA(asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)));
    ON_AMD(x = __builtin_amdgcn_exp2f(x));
    return x;
}

// 1 / x in one instruction, good to 1 ulp. Results under 2^-126 become zero.
DEVICE float fast_reciprocal(float x) {
    ON_NVIDIA(asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)));
    ON_AMD(x = __builtin_amdgcn_rcpf(x));
    return x;
}

// The larger, or NaN if either is: fmaxf would drop it.
DEVICE float max_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a > b || a != a ? a : b;
#endif
}

// Two of a word's bytes, each widened to 16 bits by copies of its sign bit.
template <int FIRST> DEVICE uint32_t signed_byte_pair(uint32_t word) {
    uint32_t pair;
    ON_NVIDIA(asm("prmt.b32 %0, %1, 0, %2;" : "=r"(pair) : "r"(word), "n"(0x9180 + 0x1111 * FIRST)));
    ON_AMD(pair = (uint16_t)(int8_t)(word >> 8 * FIRST) | (uint32_t)(int8_t)(word >> 8 * (FIRST + 1)) << 16);
    return pair;
}
