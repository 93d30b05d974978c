// On the CUDA cores, every load and every clash of registers takes a turn from a multiply-add. Hopper's
// tensor cores have the same peak in f64, and one instruction keeps them busy for 32 cycles, so all else fits
// in between. Each f32 is widened on its way out of shared memory. The products are then exact, and the sums
// wider than was asked for.
#include "doubles.cuh"
#include "slices.cuh"

template <typename Tiling> struct in_doubles : Tiling {
    static constexpr int ROWS = Tiling::BM, COLUMNS = Tiling::BN;
    static constexpr double STEP_MICROSECONDS = ROWS == 128 ? 2.15 : 0.6;

    DEVICE void consume(typename Tiling::Ring &stages, int depth, const gemm<float> &batch, place tile) {
        unsigned warp = uniform_warp_number(), row = warp / 2 * Tiling::WM, column = warp % 2 * Tiling::WN;
        double sums[BANDS][Tiling::TILES][4] = {};
        with_directions(batch, [&]<bool A_ALONG_K, bool B_ALONG_K>(directions<A_ALONG_K, B_ALONG_K>) {
#pragma unroll 1
            for (int k = 0; k < depth; k += WORDS, advance(stages)) {
                wait_until_full(stages);
                multiply_step(sums, words_from(memory_of(stages), A_ALONG_K, row),
                              words_from(memory_of(stages) + Tiling::BM * UW_BOX_BYTES, B_ALONG_K, column));
                release_by_every_lane(stages);
            }
        });
        write_bands(member_at(batch, tile.outer, tile.inner), {tile.row + row, tile.column + column}, sums);
    }

    static void multiply(const uw_job *job, const gemm<float> &g, int slice) {
        feeds from = {whole_feed_of(job, A, g.a.along_k, ROWS), whole_feed_of(job, B, g.b.along_k, COLUMNS)};
        launch_words<in_doubles>(job, g, from, g.k, slice);
    }
};

typedef in_doubles<LargeDoubles> Large;
typedef in_doubles<SmallDoubles> Small;

RUNG(gemm_doubles) = {
    .name = "doubles",
    .idea = "widen to f64, which the tensor cores take",
    .architectures = UW_SM90,
    .shared_bytes = Large::SHARED_BYTES,
    .layouts = {UW_ROWS, ALIGNED_MATRIX, ALIGNED_MATRIX},
    .objection = cannot_be_mapped,
    .scratch_bytes = bytes_of_slices<Large, Small>,
    .launch = ONLY_F32((multiply_in_slices<Large, Small>)),
};
