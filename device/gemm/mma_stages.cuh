// The main loop of a GEMM on `mma`: a few stages of swizzled boxes are on their way in while one is
// multiplied. A stage holds a's boxes, then b's. Four warps, two down and two across, share the tile.
#pragma once

#include "device/gemm/boxes.cuh"
#include "device/ptx/cp_async.cuh"
#include "device/ptx/mma.cuh"

constexpr int MMA_STAGES = 3, MMA_THREADS = 4 * WARP;

template <int BM, int BN> constexpr int MMA_SHARED_BYTES = MMA_STAGES *(BM + BN) * UW_BOX_BYTES;

// Where this warp's WM x WN outputs start in the block's tile.
template <int WM, int WN> DEVICE origin corner_of_warp() {
    return {threadIdx.x / WARP / 2 * WM, threadIdx.x / WARP % 2 * WN};
}

// The 16x16 values at (outer, k) in a box, as fragments that go along `outer` first.
template <bool ALONG_K> DEVICE four_fragments load_square(uint32_t box, int outer, int k) {
    unsigned lane = threadIdx.x % WARP;
    outer += lane / 8 % 2 * 8;
    k += lane / 16 * 8;
    return load_fragments<!ALONG_K>(box + (ALONG_K ? swizzled_offset(outer + lane % 8, k / 8)
                                                   : swizzled_offset(k + lane % 8, outer / 8)));
}

// `request(a, b, k)` starts filling a stage's boxes with the values from k on.
template <bool A_ALONG_K, bool B_ALONG_K, typename T, int DOWN, int ACROSS, typename Request>
DEVICE void multiply_in_stages(float (&sums)[DOWN][ACROSS][4], int64_t depth, Request request) {
    constexpr int WM = 16 * DOWN, WN = 8 * ACROSS, A_BYTES = 2 * WM * UW_BOX_BYTES;
    static_assert(BOX % WM == 0 && WN == BOX, "a warp stays within one box of each operand");
    unsigned row = corner_of_warp<WM, WN>().row, column = corner_of_warp<WM, WN>().column;
    auto memory_of = [](unsigned stage) {
        return dynamic_shared_memory() + stage % MMA_STAGES * 2 * (WM + WN) * UW_BOX_BYTES;
    };
    auto request_stage = [&](unsigned stage, int64_t k) {
        if (k < depth) request(memory_of(stage), memory_of(stage) + A_BYTES, k);
        copies_commit();
    };

    for (int stage = 0; stage < MMA_STAGES - 1; stage++) request_stage(stage, stage * BK);
    unsigned stage = 0;
    for (int64_t first = 0; first < depth; first += BK, stage = (stage + 1) % MMA_STAGES) {
        copies_wait<MMA_STAGES - 2>();
        __syncthreads(); // this stage has landed for everyone, and everyone has finished with the one before
        uint32_t a = memory_of(stage) + row / BOX * BOX_BYTES,
                 b = memory_of(stage) + A_BYTES + column / BOX * BOX_BYTES;
#pragma unroll
        for (int k = 0; k < BK; k += 16) {
            four_fragments of_a[WM / 16], of_b[WN / 16];
            for (int i = 0; i < WM / 16; i++) of_a[i] = load_square<A_ALONG_K>(a, row % BOX + 16 * i, k);
            for (int j = 0; j < WN / 16; j++) of_b[j] = load_square<B_ALONG_K>(b, 16 * j, k);
            if (k == 0) request_stage(stage + MMA_STAGES - 1, first + (MMA_STAGES - 1) * BK);
            for (int i = 0; i < WM / 16; i++)
                for (int j = 0; j < WN / 8; j++)
                    mma<T>(sums[i][j], of_a[i], of_b[j / 2].at[j % 2], of_b[j / 2].at[j % 2 + 2]);
        }
    }
}
