// wgmma with its left operand in registers, laid out as for mma. Those registers must stay as they are until
// the wait.
#pragma once

#include "device/ptx/mma.cuh"
#include "device/ptx/wgmma.cuh"

#define WGMMA_FROM_REGISTERS(n, type, names, operands, flag, transposed, ...)                                \
    ONLY_SM90(asm volatile("{\n"                                                                             \
                           ".reg .pred adds;\n"                                                              \
                           "setp.ne.b32 adds, " flag ", 0;\n"                                                \
                           "wgmma.mma_async.sync.aligned.m64n" n "k16.f32." type "." type " {" names         \
                           "}, " operands ", adds, 1, 1, " transposed ";\n"                                  \
                           "}"                                                                               \
                           : __VA_ARGS__                                                                     \
                           : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "l"(b), "r"((int)adds), \
                             "n"(int(!B_ALONG_K))))

#define WGMMA_FROM_REGISTERS_OF_WIDTH(type)                                                                  \
    if constexpr (TILES == 6)                                                                                \
        WGMMA_FROM_REGISTERS(                                                                                \
            "48", type,                                                                                      \
            "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17"                 \
            ", %18, %19, %20, %21, %22, %23",                                                                \
            "{%24, %25, %26, %27}, %28", "%29", "%30", SUMS_16(0), SUMS_4(4), SUMS_4(5));                    \
    else if constexpr (TILES == 8)                                                                           \
        WGMMA_FROM_REGISTERS("64", type, NAMES_FROM_0, "{%32, %33, %34, %35}, %36", "%37", "%38",            \
                             SUMS_32(0));                                                                    \
    else if constexpr (TILES == 16)                                                                          \
        WGMMA_FROM_REGISTERS("128", type, NAMES_FROM_0 NAMES_FROM_32, "{%64, %65, %66, %67}, %68", "%69",    \
                             "%70", SUMS_32(0), SUMS_32(8));                                                 \
    else                                                                                                     \
        WGMMA_FROM_REGISTERS("256", type, NAMES_FROM_0 NAMES_FROM_32 NAMES_FROM_64 NAMES_FROM_96,            \
                             "{%128, %129, %130, %131}, %132", "%133", "%134", SUMS_32(0), SUMS_32(8),       \
                             SUMS_32(16), SUMS_32(24))

// sums (64 x 8 TILES) = a (64x16) b (16 x 8 TILES), plus the old sums if it `adds`.
template <typename T, bool B_ALONG_K, int TILES>
DEVICE void wgmma_from_registers(float (&sums)[TILES][4], four_fragments a, uint64_t b, bool adds) {
    static_assert(TILES == 6 || TILES == 8 || TILES == 16 || TILES == 32);
    if constexpr (IS_BF16<T>) {
        WGMMA_FROM_REGISTERS_OF_WIDTH("bf16");
    } else {
        WGMMA_FROM_REGISTERS_OF_WIDTH("f16");
    }
}

// Makes the compiler finish computing an operand here, and not among the products.
template <int STEPS> DEVICE void wgmma_operands(four_fragments (&a)[STEPS]) {
#pragma unroll
    for (int i = 0; i < 4 * STEPS; i++) asm volatile("" : "+r"(a[i / 4].at[i % 4])::"memory");
}
