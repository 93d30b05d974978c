// The unrolled matrix need not exist. This is the GEMM's `warp_tiles` main loop with another way to load: a
// thread works out where in x its elements of the matrix would have come from, and reads them there. Rows of
// the product are filters and columns are pixels.
#include "device/gemm/warp_tiles.cuh"
#include "gather.cuh"
#include "method.cuh"

constexpr int BN = 128, TN = 8, THREADS = GATHERING_THREADS;

// A thread loads COUNT elements of a tile. They lie along one axis, and the lanes along the other.
template <int COUNT, int OUTER, int BK> DEVICE origin first_to_load(bool lanes_along_k) {
    unsigned me = threadIdx.x;
    return lanes_along_k ? origin{me % BK, me / BK * COUNT} : origin{me / OUTER * COUNT, me % OUTER};
}

template <int BK, typename T, int COUNT, int OUTER>
DEVICE void fetch(T (&carried)[COUNT], const implicit_matrix &m, const places<OUTER> &noted, int64_t k) {
    origin first = first_to_load<COUNT, OUTER, BK>(m.inner_is_close);
    const place *along_k = places_from(noted, k) + first.row, *outer = noted.outer + first.column;
    gather(carried, m, m.inner_is_close ? along_k : outer, m.inner_is_close ? outer : along_k);
}

template <typename T, int COUNT, int BK, int PITCH>
DEVICE void deliver(T (&carried)[COUNT], const implicit_matrix &m, float (&tile)[BK][PITCH]) {
    origin first = first_to_load<COUNT, PITCH - PADDING, BK>(m.inner_is_close);
    float *to = &tile[first.row][first.column];
    if (m.inner_is_close) {
#pragma unroll
        for (int i = 0; i < COUNT; i += 4)
            *(float4 *)(to + i) = {carried[i], carried[i + 1], carried[i + 2], carried[i + 3]};
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++) to[i * PITCH] = carried[i];
    }
}

template <typename T, int BM, int BK>
__global__ void __launch_bounds__(THREADS, blocks_that_fit(THREADS, BM == 128 ? 2 : 3))
    conv2d_implicit(const __grid_constant__ product p) {
    constexpr int TM = BM / LANES_DOWN;
    __shared__ union {
        struct {
            alignas(16) float a[2][BK][BM + PADDING], b[2][BK][BN + PADDING];
        } tiles;
        square squares[THREADS / WARP];
    } shared;
    __shared__ places<BM> of_a;
    __shared__ places<BN> of_b;
    task t = my_task(p, BM, BN);
    note_first_places<T>(of_a, of_b, p, t);
    __syncthreads();

    int2 first = first_sum_of_thread<BN, TM, TN>();
    T from_a[BM * BK / THREADS], from_b[BN * BK / THREADS];
    auto fetch_both = [&](int64_t k) {
        if ((unsigned)k % NOTED == NOTED - BK) note_along_k<T>(of_a, of_b, p, t, k + BK);
        fetch<BK>(from_a, p.a, of_a, k);
        fetch<BK>(from_b, p.b, of_b, k);
    };
    auto deliver_both = [&](auto &a, auto &b) {
        deliver(from_a, p.a, a);
        deliver(from_b, p.b, b);
    };
    float sums[TM][TN] = {};
    wait_for_earlier_kernels();
    multiply_tiles(sums, first, shared.tiles.a, shared.tiles.b, deliver_both, [&](auto start, auto multiply) {
        fetch_both(0);
        start();
        for (int64_t k = 0; k < t.depth; k += BK) {
            fetch_both(k + BK);
            multiply();
        }
    });

    __syncthreads();
    square &mine = shared.squares[threadIdx.x / WARP];
#pragma unroll
    for (int run = 0; run < TM / 4; run++) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < TN; j++)
                mine[first.y + i][first.x % WARP + j / 4 * 4 * LANES_ACROSS + j % 4] = sums[4 * run + i][j];
        scatter<T>(mine, p, t, {run * WARP, first.x / WARP * WARP});
    }
}

template <typename T, int BM, int BK> static void run_with_tile(const uw_job *job, const product *p) {
    launch(job, conv2d_implicit<T, BM, BK>, {count_tasks(*p, BM, BN), THREADS}, *p);
}

// A tile costs about as if it were 32 rows taller. 16-bit floats come here only on old GPUs, and get one
// tile.
void uw_multiply_on_cuda_cores(const uw_job *job, const product *p) {
    auto cost = [&](int bm) { return ceil_div(count_tasks(*p, bm, BN), job->gpu.sms) * (bm + 32); };
    if (job->dtype == UW_F16)
        run_with_tile<f16, 64, 16>(job, p);
    else if (job->dtype == UW_BF16)
        run_with_tile<bf16, 64, 16>(job, p);
    else if (cost(128) <= min(cost(64), cost(32)))
        run_with_tile<float, 128, 8>(job, p);
    else if (cost(64) <= cost(32))
        run_with_tile<float, 64, 16>(job, p);
    else
        run_with_tile<float, 32, 16>(job, p);
}

static void launch_product(const uw_job *job, const convolution *c) {
    uw_convolve_with(uw_multiply_on_cuda_cores, job, c, job->scratch);
}

const method uw_by_cuda_cores = {uw_too_big_to_gather, uw_output_parts_bytes, launch_product};

RUNG(conv2d_implicit) = {
    .name = "implicit",
    .idea = "the GEMM gathers its tiles straight from x",
    .architectures = UW_ANY_GPU,
    .objection = objection_of<uw_by_cuda_cores>,
    .scratch_bytes = scratch_bytes_of<uw_by_cuda_cores>,
    .launch = {nullptr, run<uw_by_cuda_cores>, run<uw_by_cuda_cores>, run<uw_by_cuda_cores>},
};
