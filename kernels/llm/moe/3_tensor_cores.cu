// The ordinary cores were the limit, so this is gemm's `mma` loop on tiles of 128x128. Each thread copies
// chunks of 8 tokens and 8 rows of weights. A warp's 64 columns are 32 from each half, which puts a gate and
// its up in one thread.
#include "device/gemm/mma_stages.cuh"
#include "device/ptx/cp_async.cuh"
#include "layer.cuh"
#include "scaled.cuh"

constexpr int BM = 128, BN = 128, COLUMNS = BN / 2;

template <typename T, bool FP8>
__global__ void __launch_bounds__(MMA_THREADS) moe_tensor_cores(step<T> s, routing r) {
#if __CUDA_ARCH__ >= 800
    constexpr int WARP_COLUMNS = BOX / 2, CHUNKS = BK / 8, AT_ONCE = MMA_THREADS / CHUNKS,
                  COPIES = BM / AT_ONCE;
    __shared__ const T *rows_of_a[BM];
    wait_for_earlier_kernels();
    block_tile tile = tile_of_block<COLUMNS>(s, r);
    if (tile.rows == 0) return;
    rows_of_a[threadIdx.x] = row_of_a(s, r, tile, threadIdx.x);
    __syncthreads();

    int first = threadIdx.x / CHUNKS, own = threadIdx.x % CHUNKS;
    auto row_of_w = [&](int i) {
        return weight_row(s, tile.column + i / BOX * WARP_COLUMNS + i % WARP_COLUMNS,
                          i % BOX >= WARP_COLUMNS);
    };
    float sums[BM / 2 / 16][BOX / 8][4] = {};
    multiply_in_stages<true, true, T>(sums, s.w.k, [&](uint32_t a, uint32_t b, int first_k) {
        bool is_inside = first_k + own * 8 < s.w.k;
        int k = is_inside ? first_k + own * 8 : 0;
#pragma unroll
        for (int copy = 0; copy < COPIES; copy++) {
            int i = first + copy * AT_ONCE,
                offset = swizzled_offset(first, own) + copy * AT_ONCE * UW_BOX_BYTES;
            copy_chunk_async_if<false>(is_inside && i < tile.rows, a + offset, rows_of_a[i] + k);
            const char *weights = row_of(s.w, tile.expert, row_of_w(i));
            if constexpr (FP8) {
                float scale = scales_of_row(s.w, tile.expert, row_of_w(i))[k / SCALE_BLOCK];
                *(chunk *)__cvta_shared_to_generic(b + offset) =
                    scaled<T>(__ldg((const uint2 *)(weights + k)), is_inside ? scale : 0);
            } else {
                copy_chunk_async_if<false>(is_inside, b + offset, (const T *)weights + k);
            }
        }
    });

    int lane = threadIdx.x % WARP, row = corner_of_warp<BM / 2, BOX>().row + lane / 4;
    int column = tile.column + corner_of_warp<BM / 2, BOX>().column / 2 + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < BM / 2 / 8; i++)
#pragma unroll
        for (int j = 0; j < WARP_COLUMNS / 8; j++) {
            const float *first = sums[i / 2][j] + i % 2 * 2,
                        *second = sums[i / 2][j + WARP_COLUMNS / 8] + i % 2 * 2;
            store_sums(s, tile, row + 8 * i, column + 8 * j, pack_pair<T>(first[0], first[1]),
                       pack_pair<T>(second[0], second[1]));
        }
#endif
}

template <typename T> static void run(const uw_job *job) {
    bool fp8 = job->tensors[DOWN].dtype == UW_E4M3;
    run_sorted<T>(job, fp8 ? moe_tensor_cores<T, true> : moe_tensor_cores<T, false>,
                  {0, MMA_THREADS, MMA_SHARED_BYTES<BM, BN>}, BM, COLUMNS);
}

RUNG(moe_tensor_cores) = {
    .name = "tensor_cores",
    .idea = "tokens are gathered on their way to the tensor cores",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = MMA_SHARED_BYTES<BM, BN>,
    .layouts = MOE_LAYOUTS(UW_ALIGNED),
    .objection = is_not_for_16_bit_tensor_cores,
    .scratch_bytes = scratch_for<BM>,
    .launch = EACH_HALF(run),
};
