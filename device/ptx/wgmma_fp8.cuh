// wgmma for 8-bit floats. It takes 32 of K at a time, and both operands must run along K.
#pragma once

#include "device/fp8.cuh"
#include "device/ptx/wgmma.cuh"

#define WGMMA_FP8(n, type, names, rest, ...)                                                                 \
    ONLY_SM90(asm volatile("wgmma.mma_async.sync.aligned.m64n" n "k32.f32." type "." type " {" names         \
                           "}, " rest ", 1, 1;"                                                              \
                           : __VA_ARGS__                                                                     \
                           : "l"(a), "l"(b), "n"(int(ADDS))))

#define WGMMA_FP8_OF_WIDTH(type)                                                                             \
    if constexpr (TILES == 8)                                                                                \
        WGMMA_FP8("64", type, NAMES_FROM_0, "%32, %33, %34", SUMS_32(0));                                    \
    else                                                                                                     \
        WGMMA_FP8("128", type, NAMES_FROM_0 NAMES_FROM_32, "%64, %65, %66", SUMS_32(0), SUMS_32(8))

// sums (64 x 8 TILES) = a (64x32) b (32 x 8 TILES), plus the old sums if it ADDS.
template <typename T, bool ADDS, int TILES>
DEVICE void wgmma_fp8(float (&sums)[TILES][4], uint64_t a, uint64_t b) {
    static_assert(TILES == 8 || TILES == 16);
    if constexpr (IS_E5M2<T>) {
        WGMMA_FP8_OF_WIDTH("e5m2");
    } else {
        WGMMA_FP8_OF_WIDTH("e4m3");
    }
}
