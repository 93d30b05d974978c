// The rung before ran on the CUDA cores, where loads take turns from the multiply-adds. This one skips in the
// same way, with GEMM's f64 loop on the tensor cores. TMA cannot cut along a diagonal, so it brings whole
// boxes. Each warp passes over the steps that hold nothing for it, and clears words where a diagonal crosses.
#include "kernels/linalg/gemm/doubles.cuh"
#include "triangles.cuh"

// Tiles differ in length, so small ones even the work out, and waste less along a diagonal.
typedef SmallDoubles Tiling;

// An operand's words, with zeros outside its part. It is seen as `a` is, with K along its rows, and the
// warp's first word lies `ahead` places to the right of the diagonal.
template <typename Words> DEVICE auto only_within(uw_matrix_part part, int ahead, Words word_at) {
    return [=](int outer, unsigned k) {
        int right = ahead + (int)(first_k_of_lane() ^ k) - (outer + (int)threadIdx.x % WARP / 4);
        return (part == UW_LOWER && right > 0) || (part == UW_UPPER && right < 0) ? 0 : word_at(outer, k);
    };
}

DEVICE uw_matrix_part transposed(uw_matrix_part part) {
    return part == UW_FULL ? UW_FULL : part == UW_LOWER ? UW_UPPER : UW_LOWER;
}

[[maybe_unused]] DEVICE void consume(Tiling::Ring stages, const gemm<float> &g, structure s, origin tile,
                                     int2 steps) {
    constexpr int WM = Tiling::WM, WN = Tiling::WN;
    int warp = uniform_warp_number(), down = warp / 2 * WM, across = warp % 2 * WN;
    int row = tile.row + down, column = tile.column + across;
    int2 own = stretch_of(s, {row, column}, WM, WN, g.k);
    double sums[BANDS][Tiling::TILES][4] = {};
#pragma unroll 1
    for (int k = steps.x; k < steps.y; k += WORDS, advance(stages)) {
        wait_until_full(stages);
        auto a = words_from(memory_of(stages), true, down);
        auto b = words_from(memory_of(stages) + Tiling::BM * UW_BOX_BYTES, false, across);
        bool is_crossed = unsigned(k - row) < WM || unsigned(k - column) < WN;
        if (k >= own.x && k < own.y)
            is_crossed ? multiply_step(sums, only_within(s.a, k - row, a),
                                       only_within(transposed(s.b), k - column, b))
                       : multiply_step(sums, a, b);
        release_by_every_lane(stages);
    }
    write_bands({.d = g.d, .m = g.m, .n = g.n, .alpha = 1}, {row, column}, sums);
}

static __global__ void __launch_bounds__(Tiling::THREADS, Tiling::BLOCKS)
    trmm_doubles(const __grid_constant__ gemm<float> g, const __grid_constant__ feeds from, structure s) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    Tiling::Ring stages = {dynamic_shared_memory(), dynamic_shared_memory() + Tiling::Ring::BYTES};
    origin tile = longest_first(g, s, Tiling::BM);
    int2 steps = stretch_of(s, tile, Tiling::BM, Tiling::BN, g.k);
    unsigned warp = uniform_warp_number(), until_mine = warp % PRODUCER_WARPS;
    open_ring(stages, Tiling::READERS);
    wait_for_earlier_kernels();
    if (warp >= Tiling::BM / 16) {
        shrink_registers_to<PRODUCER_REGISTERS>();
        if (threadIdx.x % WARP == 0)
            produce_steps<WORDS>(stages, until_mine, from, {(int)tile.row, (int)tile.column}, steps.x,
                                 steps.y);
    } else {
        grow_registers_to<Tiling::REGISTERS>();
        consume(stages, g, s, tile, steps);
    }
#endif
}

static void run(const uw_job *job) {
    uw_job product = as_gemm(job);
    gemm<float> g = gemm_of<float>(&product);
    launch(job, trmm_doubles, {count_tiles(g, Tiling::BM, Tiling::BN), Tiling::THREADS, Tiling::SHARED_BYTES},
           g, {whole_feed_of(job, A, true, Tiling::BM), whole_feed_of(job, B, false, Tiling::BN)},
           structure_of(job));
}

RUNG(trmm_doubles) = {
    .name = "doubles",
    .idea = "skip the zeros, and sum in f64 on the tensor cores",
    .architectures = UW_SM90,
    .shared_bytes = Tiling::SHARED_BYTES,
    .layouts = {UW_ROWS, UW_ROWS | UW_ALIGNED, UW_ROWS | UW_ALIGNED},
    .objection = cannot_be_mapped,
    .launch = ONLY_F32(run),
};
