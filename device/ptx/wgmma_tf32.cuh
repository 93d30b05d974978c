// wgmma on tf32: f32 words of which it reads the sign, the exponent and 10 bits of the fraction. An operand
// in shared memory must run along K.
#pragma once

#include "device/ptx/wgmma_registers.cuh"

constexpr int NEXT_EIGHT_WORDS =
    8 * sizeof(float) / 16; // along K, for a descriptor, which counts in 16 bytes

// sums (64x128) += a (64x8) b (8x128), or without ADDS, sums = a b.
template <bool ADDS = true> DEVICE void wgmma_tf32(float (&sums)[16][4], uint64_t a, uint64_t b) {
    ONLY_SM90(asm volatile("wgmma.mma_async.sync.aligned.m64n128k8.f32.tf32.tf32 {" NAMES_FROM_0 NAMES_FROM_32
                           "}, %64, %65, %66, 1, 1;"
                           : SUMS_32(0), SUMS_32(8)
                           : "l"(a), "l"(b), "n"(int(ADDS))));
}

// sums (64x256) += a (64x8) b (8x256). Lane 4g + t holds rows g and g + 8 of its warp's part of a, at column
// t and then at column t + 4. Those registers must stay as they are until the wait.
DEVICE void wgmma_tf32(float (&sums)[32][4], four_fragments a, uint64_t b) {
    ONLY_SM90(asm volatile("wgmma.mma_async.sync.aligned.m64n256k8.f32.tf32.tf32 {" NAMES_FROM_0 NAMES_FROM_32
                               NAMES_FROM_64 NAMES_FROM_96 "}, {%128, %129, %130, %131}, %132, 1, 1, 1;"
                           : SUMS_32(0), SUMS_32(8), SUMS_32(16), SUMS_32(24)
                           : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "l"(b)));
}

// The same for 64x64.
DEVICE void wgmma_tf32(float (&sums)[8][4], four_fragments a, uint64_t b) {
    ONLY_SM90(asm volatile("wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 {" NAMES_FROM_0
                           "}, {%32, %33, %34, %35}, %36, 1, 1, 1;"
                           : SUMS_32(0)
                           : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "l"(b)));
}
