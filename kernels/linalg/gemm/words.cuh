// What the f32 rungs on tensor cores share: a persistent kernel whose producers fill the ring with 32-bit
// words. A step of K is 32 of them, and a box is 32x32. Each rung brings its own consumers.
#pragma once

#include "device/gemm/feeds.cuh"
#include "device/gemm/fragments.cuh"
#include "device/gemm/fused.cuh"
#include "tensor_maps.cuh"

constexpr int WORDS = UW_BOX_BYTES / sizeof(float);

// The blocks of a cluster lie one below the other, and share b.
template <int BM_, int BN_, int STAGES, int CLUSTER_, int BLOCKS_PER_SM = 1> struct tiling {
    typedef ring<BM_, BN_, STAGES, CLUSTER_> Ring;
    static constexpr int BM = BM_, BN = BN_, CLUSTER = CLUSTER_, BLOCKS = BLOCKS_PER_SM;
    static constexpr int THREADS = (BM / BOX + 1) * WARPGROUP;
    static constexpr int REGISTERS =
        BLOCKS == 1 ? CONSUMER_REGISTERS : 256 - PRODUCER_REGISTERS; // of a consumer
    static constexpr int SHARED_BYTES = Ring::BYTES + Ring::BARRIER_BYTES;
};

// Lanes read all of an operand's tile, so what lies past the edge is asked for too, and comes as zeros.
static inline feed whole_feed_of(const uw_job *job, int input, bool along_k, int width,
                                 decltype(&uw_box_map) make_map = uw_box_map) {
    uw_tensor rows = as_rows(job, input, along_k);
    feed from = feed_of(job, rows, along_k, width, 1, make_map);
    if (along_k && from.outer < width) from.map = batch_map(job, rows, width, make_map);
    from.outer = INT32_MAX;
    return from;
}

// Where a word lies in an operand's tile.
DEVICE unsigned offset_of_word(bool along_k, unsigned outer, unsigned k) {
    unsigned row = along_k ? outer : outer / WORDS * WORDS + k, column = along_k ? k : outer % WORDS;
    return swizzled_offset(row, column / 4) + column % 4 * sizeof(float);
}

// Of each 8 places along K, lane 4g + t needs t and t + 4. If the odd lanes take theirs in the other order, a
// warp's words lie in 32 banks whichever way the operand runs.
DEVICE unsigned first_k_of_lane() { return threadIdx.x % 4 + threadIdx.x % 2 * 4; }

// A lane's first word, from `outer` + g on.
DEVICE uint32_t first_word(uint32_t tile, bool along_k, unsigned outer) {
    return tile + offset_of_word(along_k, outer + threadIdx.x % WARP / 4, first_k_of_lane());
}

// The word whose place differs from the first's in these bits. The swizzle is an XOR, so it can be applied to
// the difference alone, at compile time.
template <typename Word = uint32_t>
DEVICE Word word_beside(uint32_t first, bool along_k, unsigned outer, unsigned k) {
    unsigned offset = offset_of_word(along_k, outer, k), low = offset % BOX_ALIGNMENT;
    return *(const Word *)((const char *)__cvta_shared_to_generic(first ^ low) + (offset - low));
}

// A warp's stores fill whole sectors, so f32 outputs can go straight from registers.
template <int TILES> DEVICE void write_band(const gemm<float> &g, origin band, float (&sums)[TILES][4]) {
    origin first = first_sum_of_lane(band);
    int columns = min(g.n - first.column, (int64_t)8 * TILES);
    scale_and_add_c(g, band, sums);
    if (g.activation) activate_tiles<float>(g.activation, sums);
#pragma unroll
    for (int half = 0; half < 2 && first.row + 8 * half < g.m; half++) {
        float *d = &at(g.d, first.row + 8 * half, first.column);
        if ((uintptr_t)d % sizeof(float2) == 0 && columns > 8 * (TILES - 1) + 1) {
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                __stwb((float2 *)(d + 8 * tile), {sums[tile][2 * half], sums[tile][2 * half + 1]});
            continue;
        }
#pragma unroll
        for (int tile = 0; tile < TILES; tile++, d += 8) {
            if (8 * tile < columns) __stwb(d, sums[tile][2 * half]);
            if (8 * tile + 1 < columns) __stwb(d + 1, sums[tile][2 * half + 1]);
        }
    }
}

// Each consumer warp calls `Rung::consume(stages, depth, g, tile)` for each tile, and Rung::READERS of its
// lanes release each stage. If `slice` is not 0, the members of the batch take that much of K each.
template <typename Rung>
__global__ void __launch_bounds__(Rung::THREADS, Rung::BLOCKS)
    multiply_words(const __grid_constant__ gemm<float> g, const __grid_constant__ feeds from, int depth,
                   int slice) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    constexpr int BM = Rung::BM, BN = Rung::BN, CLUSTER = Rung::CLUSTER, BAND_ROWS = 2048;
    typename Rung::Ring stages = {dynamic_shared_memory(), dynamic_shared_memory() + Rung::Ring::BYTES};
    unsigned warp = uniform_warp_number(), rank = blockIdx.x % CLUSTER, first = blockIdx.x / CLUSTER;
    unsigned in_member = count_tiles(g, CLUSTER * BM, BN), count = in_member * g.batch.members;
    auto tile_at = [&](unsigned number) {
        origin all = tile_in_bands(g, number % in_member, CLUSTER * BM, BN, BAND_ROWS / (CLUSTER * BM));
        return place_of({all.row + rank * BM, all.column}, g.batch, number / in_member);
    };
    auto depth_of = [&](place tile) { return slice ? min(slice, depth - tile.outer * slice) : depth; };
    if (warp >= BM / 16 && threadIdx.x % WARP == 0) {
        place tile = tile_at(first);
        int k = tile.outer * slice, end = k + depth_of(tile);
        prefetch_step<WORDS>(from.a, tile, tile.row, 0, tile.column / BN, k, end);
        prefetch_step<WORDS>(from.b, tile, tile.column, rank, tile.row / BM / CLUSTER, k, end);
    }
    open_ring(stages, Rung::READERS);
    wait_for_earlier_kernels();

    if (warp >= BM / 16) {
        shrink_registers_to<PRODUCER_REGISTERS>();
        if (threadIdx.x % WARP != 0) return;
        unsigned until_mine = warp % PRODUCER_WARPS;
        duties own = {{}, {(int)rank, (1 << CLUSTER) - 1}};
        for (unsigned number = first; number < count; number += gridDim.x / CLUSTER) {
            place tile = tile_at(number);
            int k = tile.outer * slice;
            produce_steps<WORDS>(stages, until_mine, from, tile, k, k + depth_of(tile), own);
        }
        if constexpr (CLUSTER > 1) drain(stages);
    } else {
        grow_registers_to<Rung::REGISTERS>();
        for (unsigned number = first; number < count; number += gridDim.x / CLUSTER) {
            place tile = tile_at(number);
            Rung::consume(stages, depth_of(tile), g, tile);
        }
    }
#endif
}

template <typename Rung>
static void launch_words(const uw_job *job, const gemm<float> &g, const feeds &from, int depth,
                         int slice = 0) {
    int64_t tiles = count_blocks(g, Rung::CLUSTER * Rung::BM, Rung::BN),
            room = max(job->gpu.sms * Rung::BLOCKS / Rung::CLUSTER, 1);
    int64_t clusters = Rung::BLOCKS == 1 ? in_even_waves(tiles, room) : min(tiles, room);
    launch(
        job, multiply_words<Rung>,
        {clusters * Rung::CLUSTER, Rung::THREADS, Rung::SHARED_BYTES, Rung::CLUSTER > 1 ? Rung::CLUSTER : 0},
        g, from, depth, slice);
}
