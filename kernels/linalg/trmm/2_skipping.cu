// Half of a plain product's terms are known zeros, and five sixths if both inputs are lower. Here a tile runs
// GEMM's main loop over only the stretch of K where both have something. The diagonals cross its two ends, so
// the first and last few steps clear what lies beyond them, in registers. The longest tiles start first.
#include "kernels/linalg/gemm/float4_tiles.cuh"
#include "triangles.cuh"

constexpr int BK = 16;

template <int SIDE, int TM, int TN> constexpr int THREADS = SIDE *SIDE / (TM * TN);

// `corner` is where in its matrix the courier's last fetch began.
template <int SIDE, typename Courier>
DEVICE void clear_outside(Courier &c, uw_matrix_part part, origin corner) {
    if (part == UW_FULL || llabs(corner.column - corner.row) >= SIDE) return;
    int row = first_row(c), column = (int)(corner.column - corner.row) + first_column(c);
#pragma unroll
    for (int i = 0; i < Courier::LOADS; i++, row += Courier::ROW_STEP) {
        chunk_of<float> values = {c.carried[i]};
#pragma unroll
        for (int j = 0; j < 4; j++)
            if (!is_in(part, row, column + j)) values.at[j] = 0;
        c.carried[i] = values.whole;
    }
}

template <int SIDE, int TM, int TN>
__global__ void __launch_bounds__(THREADS<SIDE, TM, TN>)
    trmm_skipping(const __grid_constant__ gemm<float> g, structure s) {
    __shared__ __align__(16) float a[2][BK][SIDE + PADDING], b[2][BK][SIDE + PADDING];
    origin tile = longest_first(g, s, SIDE);
    int2 stretch = stretch_of(s, tile, SIDE, SIDE, g.k);
    int k = stretch.x, end = stretch.y;
    bool whole = has_whole_chunks<SIDE>(g.b, tile.column);
    int2 first = first_sum_of_thread<SIDE, TM, TN>();
    courier<true, SIDE, BK, THREADS<SIDE, TM, TN>> from_a;
    courier<false, SIDE, BK, THREADS<SIDE, TM, TN>> from_b;
    start_at(from_a, g.a, tile.row);
    start_at(from_b, g.b, tile.column);
    from_a.next += k;
    from_b.next += k * g.b.pitch;
    auto fetch_with_care = [&] {
        fetch_both(from_a, from_b, g, whole, end - k, BK);
        clear_outside<SIDE>(from_a, s.a, {tile.row, k});
        clear_outside<SIDE>(from_b, s.b, {k, tile.column});
    };

    float sums[TM][TN] = {};
    wait_for_earlier_kernels();
    auto deliver_both = [&](auto &to_a, auto &to_b) { deliver(from_a, to_a), deliver(from_b, to_b); };
    if (k < end)
        multiply_tiles(sums, first, a, b, deliver_both, [&](auto start, auto multiply) {
            int clear_from = k + SIDE, clear_to = whole ? end - SIDE - BK : 0;
            fetch_with_care();
            start();
            while (k < end) {
                for (k += BK; k >= clear_from && k <= clear_to; k += BK) {
                    fetch<true>(from_a, g.a, BK);
                    fetch<true>(from_b, g.b, BK);
                    multiply();
                }
                fetch_with_care();
                multiply();
            }
        });
    write_runs<4 * LANES_DOWN, 4 * LANES_ACROSS>(g, {tile.row + first.y, tile.column + first.x}, sums);
}

// Tiles differ in length, so it takes several of them for each SM to even the work out.
static void run(const uw_job *job) {
    constexpr int LARGE = 128, SMALL = 64, ENOUGH_FOR_AN_SM = 6;
    uw_job product = as_gemm(job);
    gemm<float> g = gemm_of<float>(&product);
    structure s = structure_of(job);
    if (count_tiles(g, LARGE, LARGE) >= ENOUGH_FOR_AN_SM * job->gpu.sms)
        launch(job, trmm_skipping<LARGE, 16, 8>, {count_tiles(g, LARGE, LARGE), THREADS<LARGE, 16, 8>}, g, s);
    else
        launch(job, trmm_skipping<SMALL, 8, 4>, {count_tiles(g, SMALL, SMALL), THREADS<SMALL, 8, 4>}, g, s);
}

static const char *objection(const uw_job *job) {
    return uw_too_big_for_tensor_maps(job) ? "it counts along K in 32 bits" : nullptr;
}

RUNG(trmm_skipping) = {
    .name = "skipping",
    .idea = "a tile sums only where both triangles have something",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS | UW_ALIGNED, UW_ROWS | UW_ALIGNED},
    .objection = objection,
    .launch = ONLY_F32(run),
};
