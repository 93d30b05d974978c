// The tensor cores have seven times the peak in tf32, which keeps f32's range but only 11 significant bits.
// Where the caller allows it, TMA rounds the inputs to that as it loads them.
//
// wgmma can take tf32 from shared memory only along K, which is how `a` usually runs and `b` does not. But it
// can take its left operand from registers. So this computes the transpose, b' a', and threads fetch b.
#include "core/image_maps.h"
#include "device/ptx/wgmma_tf32.cuh"
#include "slices.cuh"

constexpr int BM = 128;

// A lane holds two rows of the transpose, and may take any two. These are neighbours in d, and also in a `b`
// that does not run along K, where the loads of half a warp then lie in 32 banks.
[[maybe_unused]] DEVICE unsigned first_of_pair() {
    unsigned warp = threadIdx.x / WARP, group = threadIdx.x % WARP / 4;
    return warp / 2 * WORDS + warp % 2 * 8 + group / 4 * 4 + group / 2 % 2 * 16 + group % 2 * 2;
}

// Along K, it takes half of the lanes loading their pair in the other order.
template <bool ALONG_K> DEVICE bool is_swapped() { return ALONG_K && threadIdx.x / 8 % 2; }

// Starts the products of half a step, from `k` on, and does not wait.
template <bool ALONG_K, int TILES> DEVICE void multiply_half(float (&sums)[TILES][4], uint32_t stage, int k) {
    uint32_t first =
        stage + offset_of_word(ALONG_K, first_of_pair() + is_swapped<ALONG_K>(), threadIdx.x % 4);
    four_fragments left[2];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint2 pair =
            ALONG_K ? uint2{word_beside(first, true, 0, k + 4 * i), word_beside(first, true, 1, k + 4 * i)}
                    : word_beside<uint2>(first, false, 0, k + 4 * i);
        left[i / 2].at[i % 2 * 2] = pair.x, left[i / 2].at[i % 2 * 2 + 1] = pair.y;
    }
    wgmma_operands(left);
    uint64_t right = wgmma_descriptor(stage + BM * UW_BOX_BYTES + k * sizeof(float), BOX_BYTES);
    wgmma_begin();
    wgmma_tf32(sums, left[0], right);
    wgmma_tf32(sums, left[1], right + NEXT_EIGHT_WORDS);
    wgmma_commit();
}

// `g` is the transposed problem, so its rows are adjacent in memory.
template <bool ALONG_K, int TILES>
DEVICE void write_pairs(const gemm<float> &g, place tile, float (&sums)[TILES][4]) {
    int row = tile.row + first_of_pair(), column = tile.column + threadIdx.x % 4 * 2;
    int columns = row < g.m ? g.n - column : 0;
    bool has_both = row + 1 < g.m;
    auto for_each_pair = [&](matrix<float> of, auto visit) {
        float *first = &at(of, row, column);
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++, first += (i % 2 ? 1 : 7) * of.column_stride)
            if (i / 2 * 8 + i % 2 < columns) visit(first, sums[i / 2][i % 2], sums[i / 2][i % 2 + 2]);
    };
#pragma unroll
    for (int i = 0; i < 2 * TILES; i++) {
        float &one = sums[i / 2][i % 2], &other = sums[i / 2][i % 2 + 2], kept = one;
        one = g.alpha * (is_swapped<ALONG_K>() ? other : one);
        other = g.alpha * (is_swapped<ALONG_K>() ? kept : other);
    }
    if (g.c.data)
        for_each_pair(g.c, [&](float *c, float &one, float &other) {
            one += g.beta * c[0], other += g.beta * c[has_both * g.c.row_stride];
        });
    if (g.activation) activate_tiles<float>(g.activation, sums);
    if (has_both && (uintptr_t)g.d.data % sizeof(float2) == 0 && g.d.column_stride % 2 == 0)
        for_each_pair(g.d, [](float *d, float one, float other) { __stwb((float2 *)d, {one, other}); });
    else
        for_each_pair(g.d,
                      [&](float *d, float one, float other) { __stwb(d + has_both, other), __stwb(d, one); });
}

// One half's registers are filled while the tensor cores read the other's.
template <typename Tiling, bool ALONG_K> struct in_tf32 : Tiling {
    static constexpr int READERS = WARP;

    DEVICE void consume(typename Tiling::Ring &stages, int depth, const gemm<float> &batch, place tile) {
        float sums[Tiling::BN / 8][4];
        wgmma_clear(sums);
        auto previous = stages;
#pragma unroll 1
        for (int k = 0; k < depth; k += WORDS, previous = stages, advance(stages)) {
            wait_until_full(stages);
            multiply_half<ALONG_K>(sums, memory_of(stages), 0);
            wgmma_wait<1>();
            if (k > 0) release_by_every_lane(previous);
            multiply_half<ALONG_K>(sums, memory_of(stages), WORDS / 2);
            wgmma_wait<1>();
        }
        wgmma_finish(sums);
        release_by_every_lane(previous);
        write_pairs<ALONG_K>(member_at(batch, tile.outer, tile.inner), tile, sums);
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

template <typename Tiling> struct turned : Tiling {
    static constexpr int ROWS = Tiling::BN, COLUMNS = Tiling::CLUSTER * BM;
    static constexpr double STEP_MICROSECONDS = ROWS == 256 ? 0.63 : 0.23;

    static void multiply(const uw_job *job, const gemm<float> &g, int slice) {
        feeds from = {whole_feed_of(job, B, g.b.along_k, BM, uw_tf32_map),
                      feed_of(job, job->tensors[A], true, ROWS, Tiling::CLUSTER, uw_tf32_map)};
        (g.b.along_k ? launch_words<in_tf32<Tiling, true>>
                     : launch_words<in_tf32<Tiling, false>>)(job, transposed(g), from, g.k, slice);
    }
};

typedef turned<tiling<BM, 256, 4, 2>> Large;
typedef turned<tiling<BM, 64, 8, 1>> Small;

static const char *objection(const uw_job *job) {
    return (int)job->options[PRECISION] == UW_PRECISION_TF32 ? cannot_be_mapped(job)
                                                             : "precision is not tf32";
}

RUNG(gemm_tf32) = {
    .name = "tf32",
    .idea = "round f32 to 11 bits for the tensor cores",
    .architectures = UW_SM90,
    .shared_bytes = Small::SHARED_BYTES,
    .layouts = {UW_ROWS, UW_ROWS | UW_ALIGNED, ALIGNED_MATRIX},
    .objection = objection,
    .scratch_bytes = bytes_of_slices<Large, Small>,
    .launch = ONLY_F32((multiply_in_slices<Large, Small>)),
};
