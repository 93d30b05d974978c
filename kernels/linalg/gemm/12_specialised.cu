// Loading and multiplying now belong to different warps, joined by a ring of four stages. The producer runs
// ahead as far as the ring allows. It needs almost no registers, and gives them to two consumer warpgroups,
// which can then hold 64x256 sums each.
#include "device/gemm/fragments.cuh"
#include "device/gemm/ring.cuh"
#include "tensor_maps.cuh"

constexpr int BM = 128, BN = 256, CONSUMERS = BM / BOX, THREADS = (CONSUMERS + 1) * WARPGROUP;
typedef ring<BM, BN, 4> Ring;
constexpr int SHARED_BYTES = Ring::BYTES + Ring::BARRIER_BYTES;

template <typename T>
__global__ void __launch_bounds__(THREADS, 1)
    gemm_specialised(const __grid_constant__ gemm<T> g, const __grid_constant__ operand_maps maps) {
    Ring stages = {dynamic_shared_memory(), dynamic_shared_memory() + Ring::BYTES};
    origin tile = tile_in_bands(g, blockIdx.x, BM, BN, 16);
    int warpgroup = uniform_warp_number() / 4;
    open_ring(stages);
    wait_for_earlier_kernels();

    if (warpgroup == CONSUMERS) {
        shrink_registers_to<PRODUCER_REGISTERS>();
        if (threadIdx.x % WARPGROUP == 0) produce_tile(stages, maps, g, tile);
    } else {
        grow_registers_to<CONSUMER_REGISTERS>();
        float sums[BN / 8][4];
        consume_tile(stages, g, warpgroup, sums);
        origin band = {tile.row + threadIdx.x / WARP * 16, tile.column};
        scale_and_add_c(g, band, sums);
        store_band(g, band, sums);
    }
}

template <typename T> static void run(const uw_job *job) {
    gemm<T> g = gemm_of<T>(job);
    launch(job, gemm_specialised<T>, {count_tiles(g, BM, BN), THREADS, SHARED_BYTES}, g, maps_of(job, g));
}

RUNG(gemm_specialised) = {
    .name = "specialised",
    .idea = "a producer warp feeds two consumer warpgroups",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_ROWS, ALIGNED_MATRIX, ALIGNED_MATRIX},
    .objection = is_not_plain_or_mappable,
    .launch = EACH_HALF(run),
};
