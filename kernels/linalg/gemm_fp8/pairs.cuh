// The Hopper kernel of both ladders: gemm's ring, with scales beside each stage and tiles that know their
// group. Two blocks form a cluster, and each fetches half of the operand that they share.
#pragma once

#include "device/gemm/fragments.cuh"
#include "device/gemm/tma_output.cuh"
#include "promotion.cuh"

constexpr int PAIR = 2, CONSUMER_WARPS = BM / 16, THREADS = CONSUMER_WARPS * WARP + WARPGROUP;
constexpr int RING_BYTES = 192 * 1024;
constexpr int BARRIER_BYTES = 128, SHARED_BYTES = 227 * 1024;

template <int BN> struct tiling {
    static constexpr bool WIDE = BN > BM;
    static constexpr bool STACKED = BN >= BM; // the pair shares b; otherwise it is side by side, and shares a
    static constexpr int PAIR_ROWS = STACKED ? PAIR * BM : BM, PAIR_COLUMNS = STACKED ? BN : PAIR * BN;
    static constexpr int A_BOX = STACKED ? BM : BM / PAIR, B_BOX = STACKED ? BN / PAIR : BN;
    static constexpr int STAGES = RING_BYTES / STAGE_BYTES<BM, BN>;
    static constexpr int PRODUCERS = STAGES % PRODUCER_WARPS ? PRODUCER_WARPS / 2 : PRODUCER_WARPS;
    static_assert(STAGES % PRODUCERS == 0, "each stage has one producer");

    // The smaller tiles leave through one slot. That makes room for their many stages' scales.
    static constexpr int SLOTS = WIDE ? OUTBOX_SLOTS : 1, OUTBOX_BYTES = SLOTS * SLOT_BYTES;
    static constexpr int BARRIERS = RING_BYTES + CONSUMER_WARPS * OUTBOX_BYTES,
                         SCALES = BARRIERS + BARRIER_BYTES;
    static_assert(SCALES + STAGES * sizeof(stage_scales) <= SHARED_BYTES);
};

struct product_maps {
    CUtensorMap a, b, d;
    bool has_d;
};

template <int BOX_ROWS, int ROWS>
DEVICE void request_rows(uint32_t to, const CUtensorMap *map, int k, int row, uint32_t barrier) {
    int mine = blockIdx.x % PAIR * BOX_ROWS;
    if constexpr (BOX_ROWS == ROWS)
        tma_load(to, map, k, row, barrier);
    else
        tma_multicast(to + mine * UW_BOX_BYTES, map, k, row + mine, barrier, (1 << PAIR) - 1);
}

// A box may run on into the next group's rows of a or b. Those give outputs that are never stored.
template <typename T, int BN, typename Ring>
DEVICE void produce(Ring &stages, unsigned &until_mine, stage_scales *scales, const product &p,
                    const product_maps &maps, const group_tile &tile) {
    int row_of_a = tile.first_row + tile.at.row, row_of_b = tile.group * p.n + tile.at.column;
    scale_sources from = sources_for(p, tile);
#pragma unroll 1
    for (int k = 0; k < (int)p.k; k += UW_BOX_BYTES / sizeof(T), advance(stages), advance(from, p)) {
        if (until_mine-- % tiling<BN>::PRODUCERS != 0) continue;
        wait_until_empty(stages);
        if (!IS_BF16<T>) request_scales(&scales[stages.stage], from, full(stages));
        __syncwarp();
        if (threadIdx.x % WARP != 0) continue;
        mbarrier_arrive_expecting(full(stages), STAGE_BYTES<BM, BN>);
        request_rows<tiling<BN>::B_BOX, BN>(memory_of(stages) + BM * UW_BOX_BYTES, &maps.b, k, row_of_b,
                                            full(stages));
        request_rows<tiling<BN>::A_BOX, BM>(memory_of(stages), &maps.a, k, row_of_a, full(stages));
    }
    __syncwarp();
}

// A product with few rows is over in a few trips to memory. Before the wait for earlier kernels, the
// consumers start the first steps and the scales towards L2. All blocks need the same a, so each asks for a
// part.
template <typename T, int BN> DEVICE void prefetch_inputs(const product &p, const product_maps &maps) {
    constexpr int STEPS = 16, STEP = UW_BOX_BYTES / sizeof(T);
    int k = blockIdx.x / PAIR * STEP;
    group_tile tile = find_tile<BM, PAIR * BN>(p, blockIdx.x / PAIR);
    if (threadIdx.x == 0 && k < min(p.k, (int64_t)STEPS * STEP))
        tma_prefetch(&maps.a, k, blockIdx.x % PAIR * (BM / PAIR));
    if (threadIdx.x % WARP == 1 && threadIdx.x / WARP * STEP < p.k && tile.at.row == 0)
        tma_prefetch(&maps.b, threadIdx.x / WARP * STEP, tile.at.column + blockIdx.x % PAIR * BN);
    if (IS_BF16<T>) return;
    if (blockIdx.x == 0 && threadIdx.x < BM) prefetch(scale_of_row(p, threadIdx.x));
    if (threadIdx.x == WARP) prefetch(scale_of_column(p, 0, tile.at.column));
}

// TMA would not stop at a group's end, so the band that has it is stored from registers.
template <typename T, int BN, typename Ring>
DEVICE void consume(Ring &stages, const stage_scales *scales, outbox &mine, const product &p,
                    const product_maps &maps, const group_tile &tile, int warp) {
    float totals[BN / 8][4];
    if constexpr (IS_BF16<T>) {
        consume_stages(stages, p.k, totals, [&](uint32_t stage) {
            multiply_stage<T, BM>(directions<true, true>(), totals, stage, warp / 4);
        });
    } else {
        consume_and_promote<T>(stages, scales, p, warp, totals);
        if (p.b_has_row_scales) scale_columns(p, tile, totals);
    }
    origin band = {tile.at.row + warp * 16, tile.at.column};
    if (maps.has_d && band.row + 16 <= tile.size)
        send_band<bf16, tiling<BN>::SLOTS>(mine, &maps.d, {tile.first_row + band.row, band.column}, totals);
    else
        store_band(outputs_of(p, tile.first_row, tile.size), band, totals);
}

template <typename T, int BN>
__global__ void __launch_bounds__(THREADS, 1)
    product_in_pairs(const __grid_constant__ product p, const __grid_constant__ product_maps maps) {
    typedef tiling<BN> shape;
    extern __shared__ __align__(BOX_ALIGNMENT) char memory[];
    ring<BM, BN, shape::STAGES, PAIR> stages = {shared_address(memory),
                                                shared_address(memory + shape::BARRIERS)};
    stage_scales *scales = (stage_scales *)(memory + shape::SCALES);
    int warp = uniform_warp_number();
    auto for_each_tile = [&](auto work) {
        for (unsigned number = blockIdx.x / PAIR;; number += gridDim.x / PAIR) {
            group_tile tile = find_tile<shape::PAIR_ROWS, shape::PAIR_COLUMNS>(p, number);
            if (tile.group < 0) return;
            (shape::STACKED ? tile.at.row : tile.at.column) += blockIdx.x % PAIR * (shape::STACKED ? BM : BN);
            work(tile);
        }
    };
    if (threadIdx.x == CONSUMER_WARPS * WARP) {
        tma_prefetch_map(&maps.a);
        tma_prefetch_map(&maps.b);
        if (maps.has_d) tma_prefetch_map(&maps.d);
    }
    if (!shape::STACKED && !p.sizes && warp < CONSUMER_WARPS) prefetch_inputs<T, BN>(p, maps);
    open_ring(stages, IS_BF16<T> ? 1 : WARP, IS_BF16<T> ? 0 : WARP);
    wait_for_earlier_kernels();

    if (warp >= CONSUMER_WARPS) {
        if constexpr (shape::WIDE) shrink_registers_to<PRODUCER_REGISTERS>();
        unsigned until_mine = warp - CONSUMER_WARPS;
        if (until_mine >= shape::PRODUCERS) return;
        for_each_tile(
            [&](const group_tile &tile) { produce<T, BN>(stages, until_mine, scales, p, maps, tile); });
        for (int i = 0; i < shape::STAGES; i++, advance(stages)) // the other block may still arrive here
            if (until_mine-- % shape::PRODUCERS == 0) wait_until_empty(stages);
    } else {
        if constexpr (shape::WIDE) grow_registers_to<CONSUMER_REGISTERS>();
        outbox mine = {stages.stages + RING_BYTES + warp * shape::OUTBOX_BYTES};
        for_each_tile(
            [&](const group_tile &tile) { consume<T, BN>(stages, scales, mine, p, maps, tile, warp); });
        tma_store_wait<0>(); // the shared memory must outlive the copies
    }
}

// Launches a pair for each tile, or if `persistent` only as many as the GPU holds at once.
template <typename T, int BN> static void run_pairs(const uw_job *job, bool persistent) {
    typedef tiling<BN> shape;
    product p = product_of(job);
    const uw_tensor *t = job->tensors;
    product_maps maps = {uw_tensor_map(job, &t[A], shape::A_BOX), uw_tensor_map(job, &t[B], shape::B_BOX)};
    maps.has_d = uw_has_layout(&t[D], UW_ROWS | UW_ALIGNED) && rows_are_whole_chunks(&t[D]);
    if (maps.has_d) maps.d = uw_tensor_map(job, &t[D], 16);
    uw_grid grid = {0, THREADS, SHARED_BYTES, PAIR};
    int64_t pairs = most_tiles(p, shape::PAIR_ROWS, shape::PAIR_COLUMNS);
    if (persistent)
        pairs = min(pairs, (int64_t)uw_resident_clusters(job, (const void *)product_in_pairs<T, BN>, grid));
    grid.blocks = PAIR * pairs;
    launch(job, product_in_pairs<T, BN>, grid, p, maps);
}

static const char *cannot_be_mapped(const uw_job *job) {
    return job->tensors[A].shape[1] == 0 ? "K is 0" : uw_too_big_for_tensor_maps(job);
}

#define PAIR_LAYOUTS                                                                                         \
    { UW_ROWS, UW_ROWS | UW_ALIGNED, UW_ROWS | UW_ALIGNED, UW_STRIDED, UW_STRIDED, UW_DENSE }
