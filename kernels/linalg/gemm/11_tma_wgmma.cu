// On Hopper, `mma` reaches only part of the tensor cores' rate, and its fragments all pass through registers.
// wgmma reads shared memory itself, and TMA fills that at one thread's request. This rung takes the steps in
// turn: load, wait, multiply, wait. Only the other blocks on the SM hide the waits.
#include "device/gemm/fragments.cuh"
#include "tensor_maps.cuh"

constexpr int BM = 128, BN = 128, THREADS = BM / BOX * WARPGROUP;
constexpr int SHARED_BYTES = STAGE_BYTES<BM, BN> + sizeof(uint64_t);

template <typename T>
__global__ void __launch_bounds__(THREADS)
    gemm_tma_wgmma(const __grid_constant__ gemm<T> g, const __grid_constant__ operand_maps maps) {
    uint32_t stage = dynamic_shared_memory(), landed = stage + STAGE_BYTES<BM, BN>;
    origin tile = tile_in_bands(g, blockIdx.x, BM, BN, 16);
    if (threadIdx.x == 0) {
        mbarrier_init(landed, 1);
        mbarrier_publish_init();
    }
    wait_for_earlier_kernels();

    float sums[BN / 8][4];
    with_directions(g, [&](auto directions) {
        wgmma_clear(sums);
        for (int k = 0; k < (int)g.k; k += BK) {
            __syncthreads(); // the stage is free
            if (threadIdx.x == 0) request_stage<BM, BN>(stage, maps, g, tile, k, landed);
            mbarrier_wait(landed, k / BK % 2);
            multiply_stage<T, BM>(directions, sums, stage, threadIdx.x / WARPGROUP);
            wgmma_wait<0>();
        }
        wgmma_results(sums);
    });

    origin band = {tile.row + threadIdx.x / WARP * 16, tile.column};
    scale_and_add_c(g, band, sums);
    store_band(g, band, sums);
}

template <typename T> static void run(const uw_job *job) {
    gemm<T> g = gemm_of<T>(job);
    launch(job, gemm_tma_wgmma<T>, {count_tiles(g, BM, BN), THREADS, SHARED_BYTES}, g, maps_of(job, g));
}

RUNG(gemm_tma_wgmma) = {
    .name = "tma_wgmma",
    .idea = "TMA loads the tiles, and wgmma reads them in place",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_ROWS, ALIGNED_MATRIX, ALIGNED_MATRIX},
    .objection = is_not_plain_or_mappable,
    .launch = EACH_HALF(run),
};
