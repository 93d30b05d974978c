// A chunk of weights as the tensor cores take it: pairs of x's type.
#pragma once

#include "device/chunk.cuh"
#include "device/fp8_pairs.cuh"
#include "device/ptx/cluster.cuh"
#include "device/ptx/math.cuh"
#include "device/ptx/tma_runs.cuh"

// A chunk of FP8 weights meets two chunks of x.
template <typename W> constexpr int X_CHUNKS = 2 / sizeof(W);

// No instruction converts e4m3 to bf16. From sm_89 one converts it to f16, and a bf16 is the top half of an
// f32. Before that, with its 7 low bits moved under bf16's exponent and fraction, it is a bf16 that is 2^120
// times too small, subnormals included. The shift also leaves a copy of the sign on top.
template <typename T, int FIRST> DEVICE uint32_t widen_pair(uint32_t four) {
    if constexpr (!IS_BF16<T>) return bits_of_pair(__nv_cvt_fp8x2_to_halfraw2(four >> 8 * FIRST, __NV_E4M3));
#if __CUDA_ARCH__ >= 890
    float2 wide = unpack_fp8_pair<e4m3>(four >> 8 * FIRST);
    return __byte_perm(__float_as_uint(wide.x), __float_as_uint(wide.y), 0x7632);
#else
    constexpr uint32_t SIGN_AND_SEVEN_BITS = 0x87f087f0, TWO_TO_THE_120 = 0x7b807b80;
    uint32_t small = signed_byte_pair<FIRST>(four) << 4 & SIGN_AND_SEVEN_BITS;
    uint32_t is_nan = (small + 0x00100010) & 0x08000800; // only seven ones carry out
    small += is_nan * 0xf;                               // which fills the exponent
    return bits_of_pair(__hmul2(pair_of_bits<bf16>(small), pair_of_bits<bf16>(TWO_TO_THE_120)));
#endif
}

// The weights that meet chunk `part` of x.
template <typename T, typename W> DEVICE chunk widen(chunk weights, int part) {
    if constexpr (sizeof(W) == sizeof(T)) return weights;
    uint32_t first = part ? weights.z : weights.x, second = part ? weights.w : weights.y;
    return {widen_pair<T, 0>(first), widen_pair<T, 2>(first), widen_pair<T, 0>(second),
            widen_pair<T, 2>(second)};
}

template <typename T, typename W> DEVICE float2 as_floats(W first, W second) {
    if constexpr (sizeof(W) == sizeof(T))
        return {(float)first, (float)second};
    else
        return unpack_pair<T>(widen_pair<T, 0>(first.__x | second.__x << 8));
}
