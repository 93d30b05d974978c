// tf32 loses 13 bits of each input. But what it loses is itself nearly a tf32, so x = high + low, and
// a b = a.high b.high + a.high b.low + a.low b.high, to within f32's rounding. Three products on the tensor
// cores are still faster than one on the CUDA cores.
//
// The tensor cores cut their sums off rather than round them, and over a long K that error piles up. So they
// sum only 32 terms, small parts first, and the CUDA cores keep the total.
#include "tf32.cuh"

constexpr int BN = 128;

// An infinite high part would meet the other operand's low part, which may be zero or have the wrong sign. As
// a low part it meets only high ones.
DEVICE void write_parts(float *to, float x) {
    float high = isfinite(x) ? to_tf32(x) : copysignf(1, x);
    to[0] = high;
    to[WORDS] = isfinite(2 * x) ? to_tf32(x - high) : x - high; // rounding up could make the parts overflow
}

// Stages come in twos: the high parts of both operands, and then the low. While one warpgroup adds to its
// totals, the other has the tensor cores.
DEVICE void add_products(word_ring<BN> &stages, int halves, float (&totals)[BN / 8][4]) {
    float sums[BN / 8][4];
    wgmma_clear(sums);
#pragma unroll
    for (int i = 0; i < BN / 2; i++) totals[i / 4][i % 4] = 0;
#pragma unroll 1
    for (int k = 0; k < halves; k += 2 * BK) {
        word_ring<BN> high = stages;
        advance(stages);
        word_ring<BN> low = stages;
        advance(stages);
        mbarrier_wait(full(high), high.lap);
        mbarrier_wait(full(low), low.lap);
        wgmma_begin();
        multiply_words<false>(sums, memory_of(high), memory_of(low));
        multiply_words(sums, memory_of(low), memory_of(high));
        multiply_words(sums, memory_of(high), memory_of(high));
        wgmma_commit();
        wgmma_wait<0>();
        wgmma_results(sums);
        release(high);
        release(low);
#pragma unroll
        for (int i = 0; i < BN / 2; i++) totals[i / 4][i % 4] += sums[i / 4][i % 4];
    }
}

static const char *objection(const uw_job *job) {
    return (int)job->options[PRECISION] != UW_PRECISION_F32 ? cannot_be_rounded(job) : "precision is f32";
}

static void run(const uw_job *job) { round_and_multiply<2, write_parts, BN, add_products>(job); }

RUNG(gemm_high_and_low) = {
    .name = "high_and_low",
    .idea = "three tf32 products of high and low parts make an f32 one",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_ROWS, UW_MATRIX, UW_MATRIX},
    .objection = objection,
    .scratch_bytes = bytes_of_parts<2>,
    .launch = ONLY_F32(run),
};
