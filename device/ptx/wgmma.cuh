// Hopper's tensor-core product. Four warps (a warpgroup) start it together, it reads both operands from
// shared memory, and it runs on while they do other things.
#pragma once

#include "device/ptx/grid.cuh"

constexpr int WARPGROUP = 4 * WARP;

// Before a batch of products, and after it.
DEVICE void wgmma_begin() { ONLY_SM90(asm volatile("wgmma.fence.sync.aligned;" ::: "memory")); }
DEVICE void wgmma_commit() { ONLY_SM90(asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory")); }

// Waits until all of this warp's batches but the newest PENDING are done.
template <int PENDING> DEVICE void wgmma_wait() {
    ONLY_SM90(asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory"));
}

// The compiler does not know that the sums change until the wait. This keeps their uses after it.
template <int TILES> DEVICE void wgmma_results(float (&sums)[TILES][4]) {
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
}

// Waits for all batches, and then lets these sums be used.
template <int TILES> DEVICE void wgmma_finish(float (&sums)[TILES][4]) {
    wgmma_wait<0>();
    wgmma_results(sums);
}

template <int TILES> DEVICE void wgmma_clear(float (&sums)[TILES][4]) {
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) sums[i / 4][i % 4] = 0;
    wgmma_results(sums); // or the zeros could be written among the products, which would run them one by one
}

// A warpgroup hands registers back to the SM, or takes those that another gave up.
template <int REGISTERS> DEVICE void shrink_registers_to() {
    ONLY_SM90(asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS)));
}

template <int REGISTERS> DEVICE void grow_registers_to() {
    ONLY_SM90(asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS)));
}

// A barrier for one warpgroup, or for a few that give one number. Barrier 0 is __syncthreads's.
template <int WARPGROUPS = 1> DEVICE void warpgroup_sync(int warpgroup) {
    asm volatile("bar.sync %0, %1;" ::"r"(warpgroup + 1), "n"(WARPGROUPS * WARPGROUP) : "memory");
}

// Two warpgroups take turns. Each has a barrier, at which it waits and the other only arrives.
DEVICE void wait_for_turn(int warpgroup) { warpgroup_sync<2>(warpgroup); }

DEVICE void give_turn_to(int warpgroup) {
    asm volatile("bar.arrive %0, %1;" ::"r"(warpgroup + 1), "n"(2 * WARPGROUP) : "memory");
}

// Describes an operand made of swizzled rows of 128 bytes. Groups of 8 rows are `next_group` bytes apart.
// Where the rows run along M or N rather than K, the next 64 of those are `next_box` bytes on.
DEVICE uint64_t wgmma_descriptor(uint32_t address, uint32_t next_box, uint64_t next_group = 1024) {
    constexpr uint64_t SWIZZLE_128 = 1;
    return (address & 0x3ffff) >> 4 | next_box >> 4 << 16 | next_group >> 4 << 32 | SWIZZLE_128 << 62;
}

// The instruction names every one of its up to 128 sums.
#define NAMES_FROM_0                                                                                         \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"                                   \
    ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_FROM_32                                                                                        \
    ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"                       \
    ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_64_TO_79 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_FROM_64                                                                                        \
    NAMES_64_TO_79 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_FROM_96                                                                                        \
    ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111"           \
    ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define SUMS_4(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 1), SUMS_4(i + 2), SUMS_4(i + 3)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 4)

#define WGMMA(n, type, names, rest, ...)                                                                     \
    ONLY_SM90(asm volatile("wgmma.mma_async.sync.aligned.m64n" n "k16.f32." type "." type " {" names         \
                           "}, " rest ";"                                                                    \
                           : __VA_ARGS__                                                                     \
                           : "l"(a), "l"(b), "n"(int(!A_ALONG_K)), "n"(int(!B_ALONG_K))))

#define WGMMA_OF_WIDTH(type)                                                                                 \
    if constexpr (TILES == 8)                                                                                \
        WGMMA("64", type, NAMES_FROM_0, "%32, %33, 1, 1, 1, %34, %35", SUMS_32(0));                          \
    else if constexpr (TILES == 16)                                                                          \
        WGMMA("128", type, NAMES_FROM_0 NAMES_FROM_32, "%64, %65, 1, 1, 1, %66, %67", SUMS_32(0),            \
              SUMS_32(8));                                                                                   \
    else if constexpr (TILES == 20)                                                                          \
        WGMMA("160", type, NAMES_FROM_0 NAMES_FROM_32 NAMES_64_TO_79, "%80, %81, 1, 1, 1, %82, %83",         \
              SUMS_32(0), SUMS_32(8), SUMS_16(16));                                                          \
    else if constexpr (TILES == 24)                                                                          \
        WGMMA("192", type, NAMES_FROM_0 NAMES_FROM_32 NAMES_FROM_64, "%96, %97, 1, 1, 1, %98, %99",          \
              SUMS_32(0), SUMS_32(8), SUMS_32(16));                                                          \
    else if constexpr (TILES == 26)                                                                          \
        WGMMA("208", type,                                                                                   \
              NAMES_FROM_0 NAMES_FROM_32 NAMES_FROM_64 ", %96, %97, %98, %99, %100, %101, %102, %103",       \
              "%104, %105, 1, 1, 1, %106, %107", SUMS_32(0), SUMS_32(8), SUMS_32(16), SUMS_4(24),            \
              SUMS_4(25));                                                                                   \
    else                                                                                                     \
        WGMMA("256", type, NAMES_FROM_0 NAMES_FROM_32 NAMES_FROM_64 NAMES_FROM_96,                           \
              "%128, %129, 1, 1, 1, %130, %131", SUMS_32(0), SUMS_32(8), SUMS_32(16), SUMS_32(24))

// sums (64 x 8 TILES) += a (64x16) b (16 x 8 TILES). Each warp holds 16 rows,
// as a row of the 16x8 tiles that `mma` has.
template <typename T, bool A_ALONG_K, bool B_ALONG_K, int TILES>
DEVICE void wgmma(float (&sums)[TILES][4], uint64_t a, uint64_t b) {
    static_assert(TILES == 8 || TILES == 16 || TILES == 20 || TILES == 24 || TILES == 26 || TILES == 32);
    if constexpr (IS_BF16<T>) {
        WGMMA_OF_WIDTH("bf16");
    } else {
        WGMMA_OF_WIDTH("f16");
    }
}

#define WGMMA_OVERWRITE_OF_WIDTH(type)                                                                       \
    if constexpr (TILES == 8)                                                                                \
        WGMMA("64", type, NAMES_FROM_0, "%32, %33, 0, 1, 1, %34, %35", SUMS_32(0));                          \
    else                                                                                                     \
        WGMMA("128", type, NAMES_FROM_0 NAMES_FROM_32, "%64, %65, 0, 1, 1, %66, %67", SUMS_32(0), SUMS_32(8))

// sums = a b, and otherwise as `wgmma`. As the first of a product, it spares clearing the sums.
template <typename T, bool A_ALONG_K, bool B_ALONG_K, int TILES>
DEVICE void wgmma_overwrite(float (&sums)[TILES][4], uint64_t a, uint64_t b) {
    static_assert(TILES == 8 || TILES == 16);
    if constexpr (IS_BF16<T>) {
        WGMMA_OVERWRITE_OF_WIDTH("bf16");
    } else {
        WGMMA_OVERWRITE_OF_WIDTH("f16");
    }
}
