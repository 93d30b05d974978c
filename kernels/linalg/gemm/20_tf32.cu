// The tensor cores have seven times the peak in tf32, which keeps f32's range but only 11 significant bits.
// Where the caller allows it, TMA rounds the inputs to that as it loads them.
//
// wgmma can take tf32 from shared memory only along K, which is how `a` usually runs and `b` does not. But it
// can take its left operand from registers. So this computes the transpose, b' a', and threads fetch b.
#include "core/image_maps.h"
#include "device/ptx/wgmma_tf32.cuh"
#include "words.cuh"

constexpr int BM = 128, BN = 256, PAIR = 2;
typedef tiling<BM, BN, 4, PAIR> Tiling;

// Starts the products of half a step, from `k` on, and does not wait.
template <bool ALONG_K> DEVICE void multiply_half(float (&sums)[BN / 8][4], uint32_t stage, int k) {
    uint32_t first = first_word(stage, ALONG_K, threadIdx.x / WARP * 16, !ALONG_K);
    four_fragments left[2];
    bool is_swapped = !ALONG_K && threadIdx.x % 2;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint32_t one = word_beside(first, ALONG_K, i % 2 * 8, k + i / 2 * 8);
        uint32_t other = word_beside(first, ALONG_K, i % 2 * 8, k + i / 2 * 8 + 4);
        left[i / 2].at[i % 2] = is_swapped ? other : one;
        left[i / 2].at[i % 2 + 2] = is_swapped ? one : other;
    }
    wgmma_operands(left);
    uint64_t right = wgmma_descriptor(stage + BM * UW_BOX_BYTES + k * sizeof(float), BOX_BYTES);
    wgmma_begin();
    wgmma_tf32(sums, left[0], right);
    wgmma_tf32(sums, left[1], right + NEXT_EIGHT_WORDS);
    wgmma_commit();
}

// One half's registers are filled while the tensor cores read the other's.
template <bool ALONG_K> struct in_tf32 : Tiling {
    static constexpr int READERS = WARP;

    DEVICE void consume(Ring &stages, int depth, const gemm<float> &batch, place tile) {
        float sums[BN / 8][4];
        wgmma_clear(sums);
        Ring previous = stages;
#pragma unroll 1
        for (int k = 0; k < depth; k += WORDS, previous = stages, advance(stages)) {
            wait_until_full(stages);
            multiply_half<ALONG_K>(sums, memory_of(stages), 0);
            wgmma_wait<1>();
            if (k > 0) release_by_every_lane(previous);
            multiply_half<ALONG_K>(sums, memory_of(stages), WORDS / 2);
            wgmma_wait<1>();
        }
        wgmma_wait<0>();
        wgmma_results(sums);
        release_by_every_lane(previous);
        write_band(member_at(batch, tile.outer, tile.inner),
                   {tile.row + threadIdx.x / WARP * 16, tile.column}, sums);
    }
};

static gemm<float> transposed(const gemm<float> &g) {
    gemm<float> turned = g;
    turned.d = {g.d.data, g.d.column_stride, g.d.row_stride};
    turned.c = {g.c.data, g.c.column_stride, g.c.row_stride};
    turned.a = g.b, turned.m = g.n;
    turned.b = g.a, turned.n = g.m;
    return turned;
}

static void run(const uw_job *job) {
    gemm<float> g = transposed(gemm_of<float>(job));
    feeds from = {whole_feed_of(job, B, g.a.along_k, BM, uw_tf32_map),
                  feed_of(job, job->tensors[A], true, BN, PAIR, uw_tf32_map)};
    (g.a.along_k ? launch_words<in_tf32<true>> : launch_words<in_tf32<false>>)(job, g, from, g.k);
}

static const char *objection(const uw_job *job) {
    return (int)job->options[PRECISION] == UW_PRECISION_TF32 ? cannot_be_mapped(job)
                                                             : "precision is not tf32";
}

RUNG(gemm_tf32) = {
    .name = "tf32",
    .idea = "round f32 to 11 bits for the tensor cores",
    .architectures = UW_SM90,
    .shared_bytes = Tiling::SHARED_BYTES,
    .layouts = {UW_ROWS, UW_ROWS | UW_ALIGNED, ALIGNED_MATRIX},
    .objection = objection,
    .launch = ONLY_F32(run),
};
