// FP8 numbers convert two at a time, the first in the low byte. From sm_89 that is one instruction.
#pragma once

#include "device/fp8.cuh"

template <typename T> constexpr __nv_fp8_interpretation_t FP8_FORMAT = IS_E5M2<T> ? __NV_E5M2 : __NV_E4M3;

template <typename T> DEVICE float2 unpack_fp8_pair(uint16_t bits) {
    return __half22float2(__nv_cvt_fp8x2_to_halfraw2(bits, FP8_FORMAT<T>));
}

// Rounds to nearest even. What is too large, infinity included, becomes the largest finite number.
template <typename T> DEVICE uint16_t pack_fp8_pair(float low, float high) {
    return __nv_cvt_float2_to_fp8x2({low, high}, __NV_SATFINITE, FP8_FORMAT<T>);
}
