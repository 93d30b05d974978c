// The main loop of a GEMM on the CUDA cores. Tiles lie in shared memory as tile[k][outer], and everything is
// fetched one step ahead: the next tile goes to a second buffer, and the next fragments to other registers.
#pragma once

#include "device/types.cuh"

constexpr int PADDING = 4; // keeps rows aligned, and spreads the transposing stores over the banks

constexpr int LANES_DOWN = 8, LANES_ACROSS = 4;

// A thread's rows, and its columns, come in runs of four that are SPACING apart.
template <int SPACING, int COUNT> DEVICE void load_fragment(float (&fragment)[COUNT], const float *first) {
#pragma unroll
    for (int run = 0; run < COUNT / 4; run++)
        *(float4 *)&fragment[4 * run] = *(const float4 *)(first + run * SPACING);
}

// It goes to and fro, so that each product can reuse an input register of the last.
template <int TM, int TN>
DEVICE void add_outer_product(float (&sums)[TM][TN], float (&a)[TM], float (&b)[TN]) {
#pragma unroll
    for (int n = 0; n < TM * TN; n++) {
        int j = n / TM, i = j % 2 ? TM - 1 - n % TM : n % TM;
        sums[i][j] += a[i] * b[j];
    }
}

// Where a thread's first sum lies in the block's tile, as {column, row}. Four neighbouring lanes form a 2x2
// square: shared memory serves 16-byte loads fastest when they come in pairs.
template <int BN, int TM, int TN> DEVICE int2 first_sum_of_thread() {
    constexpr int WM = LANES_DOWN * TM, WN = LANES_ACROSS * TN;
    unsigned warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    int row = warp / (BN / WN) * WM + (lane / 8 * 2 + lane % 2) * 4;
    return {int(warp % (BN / WN) * WN + lane % 8 / 2 * 4), row};
}

// `deliver(a, b)` moves what the caller last fetched into two tiles. `loop(start, multiply)` calls `start`
// after its first fetch, and `multiply` after each later one.
template <int TM, int TN, int BK, int A_PITCH, int B_PITCH, typename Deliver, typename Loop>
DEVICE void multiply_tiles(float (&sums)[TM][TN], int2 first, float (&a)[2][BK][A_PITCH],
                           float (&b)[2][BK][B_PITCH], Deliver deliver, Loop loop) {
    alignas(16) float of_a[2][TM], of_b[2][TN];
    int buffer = 0;
    auto publish_tiles = [&] {
        buffer ^= 1;
        deliver(a[buffer], b[buffer]);
        __syncthreads();
    };
    auto load_fragments = [&](int k) {
        load_fragment<4 * LANES_DOWN>(of_a[k % 2], &a[buffer][k][first.y]);
        load_fragment<4 * LANES_ACROSS>(of_b[k % 2], &b[buffer][k][first.x]);
    };
    auto start = [&] {
        publish_tiles();
        load_fragments(0);
    };
    loop(start, [&] {
#pragma unroll
        for (int k = 0; k < BK; k++) {
            if (k == BK - 1) publish_tiles();
            load_fragments((k + 1) % BK);
            add_outer_product(sums, of_a[k % 2], of_b[k % 2]);
        }
    });
}
