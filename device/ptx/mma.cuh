// A warp's tensor-core product, and the loads and stores that match its fragments. In an 8x8 fragment of
// 16-bit values, lane l holds row l / 4, columns 2 * (l % 4) and the next, in one register.
#pragma once

#include "device/ptx/grid.cuh"

struct four_fragments {
    uint32_t at[4];
};

// Lane l names the 16 bytes that are row l % 8 of fragment l / 8.
template <bool TRANSPOSED> DEVICE four_fragments load_fragments(uint32_t row) {
    four_fragments f = {};
    if constexpr (TRANSPOSED)
        SINCE_SM80(asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                                : "=r"(f.at[0]), "=r"(f.at[1]), "=r"(f.at[2]), "=r"(f.at[3])
                                : "r"(row)
                                : "memory"));
    else
        SINCE_SM80(asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                                : "=r"(f.at[0]), "=r"(f.at[1]), "=r"(f.at[2]), "=r"(f.at[3])
                                : "r"(row)
                                : "memory"));
    return f;
}

DEVICE void store_fragments(uint32_t row, four_fragments f) {
    SINCE_SM90(asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                            "r"(f.at[0]), "r"(f.at[1]), "r"(f.at[2]), "r"(f.at[3])
                            : "memory"));
}

// The same with each fragment transposed: lane l names where column l % 8 of fragment l / 8 goes.
DEVICE void store_fragments_transposed(uint32_t row, four_fragments f) {
    SINCE_SM90(
        asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                     "r"(f.at[0]), "r"(f.at[1]), "r"(f.at[2]), "r"(f.at[3])
                     : "memory"));
}

#define MMA_16x8x16(type)                                                                                    \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32"                                        \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                   \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                         \
        : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b_low_k), "r"(b_high_k))

// sums (16x8) += a (16x16) b (16x8). The fragments of `a` go down the rows first, then along k. A lane's sums
// are two neighbours in row l / 4, and the two below them in row l / 4 + 8.
template <typename T>
DEVICE void mma(float (&sums)[4], four_fragments a, uint32_t b_low_k, uint32_t b_high_k) {
    if constexpr (IS_BF16<T>)
        SINCE_SM80(MMA_16x8x16("bf16"));
    else
        SINCE_SM80(MMA_16x8x16("f16"));
}

// The product in f64 rounds as a chain of f64 multiply-adds does.
// sums (16x8) += a (16x8) b (8x8). Lane 4g + t holds rows g and g + 8 of a, and column g of b, at place t
// along K and then at t + 4. The sums are laid out as for `mma`.
DEVICE void mma_f64(double (&sums)[4], const double (&a)[4], const double (&b)[2]) {
    SINCE_SM90(asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
                            " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                            : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                            : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1])));
}
