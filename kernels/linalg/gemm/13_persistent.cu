// Between two tiles the tensor cores stood still while one block wrote its outputs and the next filled its
// ring. Now one block stays on each SM and takes tile after tile, so the producer is already loading the next
// during the stores, which TMA finishes in the background. Two blocks form a cluster, one above the other,
// and share each read of b.
#include "device/gemm/fragments.cuh"
#include "device/gemm/ring.cuh"
#include "device/gemm/tma_output.cuh"
#include "tensor_maps.cuh"

constexpr int BM = 128, BN = 256, CLUSTER = 2, CONSUMERS = BM / BOX, THREADS = (CONSUMERS + 1) * WARPGROUP,
              BAND_ROWS = 2048;
constexpr int RING_BYTES = 192 * 1024, OUTBOX_BYTES = BM / 16 * OUTBOX_BYTES_PER_WARP;
constexpr int SHARED_BYTES = RING_BYTES + OUTBOX_BYTES + 128; // the rest is for the barriers

template <typename T>
__global__ void __launch_bounds__(THREADS, 1)
    gemm_persistent(const __grid_constant__ gemm<T> g, const __grid_constant__ operand_maps maps,
                    const __grid_constant__ CUtensorMap map_of_d, bool d_is_mapped) {
    uint32_t memory = dynamic_shared_memory(), outboxes = memory + RING_BYTES;
    ring<BM, BN, RING_BYTES / STAGE_BYTES<BM, BN>, CLUSTER> stages = {memory, outboxes + OUTBOX_BYTES};
    int warp = uniform_warp_number(), rank = blockIdx.x % CLUSTER;
    auto for_each_tile = [&](auto work) {
        unsigned tiles = count_tiles(g, BM * CLUSTER, BN);
        for (unsigned number = blockIdx.x / CLUSTER; number < tiles; number += gridDim.x / CLUSTER) {
            origin pair = tile_in_bands(g, number, BM * CLUSTER, BN, BAND_ROWS / (BM * CLUSTER));
            work(origin{pair.row + rank * BM, pair.column});
        }
    };
    if (threadIdx.x == CONSUMERS * WARPGROUP) {
        tma_prefetch_map(&maps.a);
        tma_prefetch_map(&maps.b);
    }
    open_ring(stages);
    wait_for_earlier_kernels();

    if (warp / 4 == CONSUMERS) {
        shrink_registers_to<PRODUCER_REGISTERS>();
        if (threadIdx.x % WARPGROUP != 0) return;
        for_each_tile([&](origin tile) { produce_tile(stages, maps, g, tile, rank); });
        drain(stages);
    } else {
        grow_registers_to<CONSUMER_REGISTERS>();
        outbox mine = {outboxes + warp * OUTBOX_BYTES_PER_WARP};
        for_each_tile([&](origin tile) {
            float sums[BN / 8][4];
            consume_tile(stages, g, warp / 4, sums);
            origin band = {tile.row + warp * 16, tile.column};
            scale_and_add_c(g, band, sums);
            if (d_is_mapped)
                send_band<T>(mine, &map_of_d, band, sums);
            else
                store_band(g, band, sums);
        });
        tma_store_wait<0>(); // the shared memory must outlive the copies
    }
}

template <typename T> static void run(const uw_job *job) {
    gemm<T> g = gemm_of<T>(job);
    uw_grid grid = {0, THREADS, SHARED_BYTES, CLUSTER};
    int64_t resident = uw_resident_clusters(job, (const void *)gemm_persistent<T>, grid);
    grid.blocks = min(count_tiles(g, BM * CLUSTER, BN), resident) * CLUSTER;
    bool mapped =
        uw_has_layout(&job->tensors[D], UW_ROWS | UW_ALIGNED) && rows_are_whole_chunks(&job->tensors[D]);
    launch(job, gemm_persistent<T>, grid, g, maps_of(job, g),
           mapped ? uw_tensor_map(job, &job->tensors[D], 16) : CUtensorMap{}, mapped);
}

RUNG(gemm_persistent) = {
    .name = "persistent",
    .idea = "blocks stay for many tiles, share b in pairs and store through TMA",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_ROWS, ALIGNED_MATRIX, ALIGNED_MATRIX},
    .objection = is_not_plain_or_mappable,
    .launch = EACH_HALF(run),
};
