// The tensor cores now wait for memory. cp.async keeps two more stages on their way in while one is
// multiplied. The `mma` instruction's layout is public, so ldmatrix can fill fragments from swizzled boxes
// with no padding and no bank conflict, and the sums can go straight to d.
#include "device/chunk.cuh"
#include "device/gemm/fragments.cuh"
#include "device/gemm/fused.cuh"
#include "device/gemm/mma_stages.cuh"
#include "gemm.cuh"

constexpr int BM = 128, BN = 128, WM = BM / 2, WN = BN / 2, THREADS = MMA_THREADS;
constexpr int SHARED_BYTES = MMA_SHARED_BYTES<BM, BN>;
static_assert(BM == BN, "one loader serves both operands");

template <bool ALONG_K, typename T>
DEVICE void request_tile(uint32_t to, const operand<T> &of, int64_t outer, int64_t k, int64_t depth) {
    constexpr int ROW_STEP = THREADS / 8, PER_BOX = BOX / ROW_STEP;
    int row = threadIdx.x / 8, c = threadIdx.x % 8;
    int outer_left = min(of.outer - outer, (int64_t)BM), k_left = min(depth - k, (int64_t)BK);
    const T *first = of.data + ((ALONG_K ? outer : k) + row) * of.pitch + (ALONG_K ? k : outer) + c * 8;
    to += swizzled_offset(row, c);
    auto request = [&](int box, int down, bool checked) {
        const T *from = first + down * of.pitch + box * BOX * (ALONG_K ? of.pitch : 1);
        uint32_t slot = to + box * BOX_BYTES + down * UW_BOX_BYTES;
        int rows = ALONG_K ? outer_left - box * BOX : k_left,
            columns = ALONG_K ? k_left : outer_left - box * BOX;
        int length = row + down < rows ? columns - c * 8 : 0;
        if (!checked || length >= 8)
            copy_chunk_async(slot, from);
        else
            *(chunk *)__cvta_shared_to_generic(slot) = load_within(from, 0, length);
    };
    if (outer_left == BM && k_left == BK) {
#pragma unroll
        for (int i = 0; i < BM / ROW_STEP; i++) request(i / PER_BOX, i % PER_BOX * ROW_STEP, false);
    } else {
#pragma unroll 1
        for (int i = 0; i < BM / ROW_STEP; i++) request(i / PER_BOX, i % PER_BOX * ROW_STEP, true);
    }
}

template <bool A_ALONG_K, bool B_ALONG_K, typename T>
__global__ void __launch_bounds__(THREADS, 2) gemm_mma(const __grid_constant__ gemm<T> batch) {
    gemm<T> g = member_of_block(batch, BM, BN);
    origin tile = tile_of_block(g, BM, BN, 16);
    wait_for_earlier_kernels();
    float sums[WM / 16][WN / 8][4] = {};
    multiply_in_stages<A_ALONG_K, B_ALONG_K, T>(sums, g.k, [&](uint32_t a, uint32_t b, int64_t k) {
        request_tile<A_ALONG_K>(a, g.a, tile.row, k, g.k);
        request_tile<B_ALONG_K>(b, g.b, tile.column, k, g.k);
    });

    origin corner = corner_of_warp<WM, WN>();
#pragma unroll 1
    for (int row = 0; row < WM; row += 16) {
        origin band = {tile.row + corner.row + row, tile.column + corner.column};
        scale_and_add_c(g, band, sums[0]);
        if (g.activation) activate_tiles<T>(g.activation, sums[0]);
        store_band(g, band, sums[0]);
#pragma unroll
        for (int i = 0; i < (WM / 16 - 1) * WN / 2;
             i++) // the next band moves up, so that one copy of this serves all
            sums[i / (WN / 2)][i / 4 % (WN / 8)][i % 4] = sums[i / (WN / 2) + 1][i / 4 % (WN / 8)][i % 4];
    }
}

template <typename T> static void run(const uw_job *job) {
    gemm<T> g = gemm_of<T>(job);
    launch(job, FOR_DIRECTIONS(g, gemm_mma, T), {count_blocks(g, BM, BN), THREADS, SHARED_BYTES}, g);
}

RUNG(gemm_mma) = {
    .name = "mma",
    .idea = "mma and ldmatrix on swizzled stages that cp.async fills",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_ROWS, ALIGNED_MATRIX, ALIGNED_MATRIX},
    .launch = EACH_HALF(run),
};
