// On the CUDA cores, every load and every clash of registers takes a turn from a multiply-add. Hopper's
// tensor cores have the same peak in f64, and one instruction keeps them busy for 32 cycles, so all else fits
// in between. Each f32 is widened on its way out of shared memory. The products are then exact, and the sums
// wider than was asked for.
#include "device/ptx/mma.cuh"
#include "words.cuh"

// The warps lie two across, and each has two bands of 16 rows.
constexpr int BANDS = 2;

// Both operands take their places along K in the same order, so the order does not matter.
template <int BM, bool A_ALONG_K, bool B_ALONG_K, int TILES>
DEVICE void multiply_step(directions<A_ALONG_K, B_ALONG_K>, double (&sums)[BANDS][TILES][4], uint32_t stage,
                          unsigned row, unsigned column) {
    uint32_t of_a = first_word(stage, A_ALONG_K, row),
             of_b = first_word(stage + BM * UW_BOX_BYTES, B_ALONG_K, column);
#pragma unroll
    for (int k = 0; k < WORDS; k += 8) {
        double a[BANDS][4], b[2];
#pragma unroll
        for (int i = 0; i < 4 * BANDS; i++)
            a[i / 4][i % 4] =
                __uint_as_float(word_beside(of_a, A_ALONG_K, i / 4 * 16 + i % 2 * 8, k + i / 2 % 2 * 4));
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            for (int i = 0; i < 2; i++)
                b[i] = __uint_as_float(word_beside(of_b, B_ALONG_K, 8 * tile, k + 4 * i));
            for (int band = 0; band < BANDS; band++) mma_f64(sums[band][tile], a[band], b);
        }
    }
}

template <int BM, int BN, int STAGES, int BLOCKS> struct in_doubles : tiling<BM, BN, STAGES, 1, BLOCKS> {
    static constexpr int READERS = WARP, WM = 16 * BANDS, WN = BN / 2, TILES = WN / 8;

    DEVICE void consume(ring<BM, BN, STAGES> &stages, int depth, const gemm<float> &batch, place tile) {
        unsigned warp = uniform_warp_number(), row = warp / 2 * WM, column = warp % 2 * WN;
        double sums[BANDS][TILES][4] = {};
        with_directions(batch, [&](auto both) {
#pragma unroll 1
            for (int k = 0; k < depth; k += WORDS, advance(stages)) {
                wait_until_full(stages);
                multiply_step<BM>(both, sums, memory_of(stages), row, column);
                release_by_every_lane(stages);
            }
        });
        float outputs[BANDS][TILES][4];
#pragma unroll
        for (int i = 0; i < 4 * TILES; i++)
            for (int band = 0; band < BANDS; band++) outputs[band][i / 4][i % 4] = sums[band][i / 4][i % 4];
#pragma unroll
        for (int band = 0; band < BANDS; band++)
            write_band(member_at(batch, tile.outer, tile.inner),
                       {tile.row + row + 16 * band, tile.column + column}, outputs[band]);
    }
};

typedef in_doubles<128, 128, 6, 1> Large;
typedef in_doubles<64, 64, 6, 2> Small;

template <typename Rung> static void run_with(const uw_job *job, const gemm<float> &g) {
    feeds from = {whole_feed_of(job, A, g.a.along_k, Rung::BM), whole_feed_of(job, B, g.b.along_k, Rung::BN)};
    launch_words<Rung>(job, g, from, g.k);
}

static void run(const uw_job *job) {
    gemm<float> g = gemm_of<float>(job);
    auto outputs_per_sm = [&](int side) {
        return ceil_div(count_blocks(g, side, side), job->gpu.sms) * side * side;
    };
    (7 * outputs_per_sm(Large::BM) <= 8 * outputs_per_sm(Small::BM) ? run_with<Large> : run_with<Small>)(job,
                                                                                                         g);
}

RUNG(gemm_doubles) = {
    .name = "doubles",
    .idea = "widen to f64, which the tensor cores take",
    .architectures = UW_SM90,
    .shared_bytes = Large::SHARED_BYTES,
    .layouts = {UW_ROWS, ALIGNED_MATRIX, ALIGNED_MATRIX},
    .objection = cannot_be_mapped,
    .launch = ONLY_F32(run),
};
