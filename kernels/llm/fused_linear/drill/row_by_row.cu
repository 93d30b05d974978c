// Make this faster. Its loads coalesce, but a batch of four takes four times as long as a batch of one.
#include <cuda_bf16.h>

constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int ROWS = 4;
typedef __nv_bfloat16 bf16;

__global__ void fused_linear(const bf16 *x, const bf16 *weight, bf16 *y, size_t rows, size_t n, size_t k) {
    size_t column = blockIdx.x % n, first = blockIdx.x / n * ROWS;
    float sums[ROWS] = {};
    for (int r = 0; r < ROWS && first + r < rows; r++)
        for (size_t j = threadIdx.x; j < k; j += 32)
            sums[r] += (float)weight[column * k + j] * (float)x[(first + r) * k + j];
    for (int r = 0; r < ROWS && first + r < rows; r++) {
        for (int distance = 16; distance > 0; distance /= 2)
            sums[r] += __shfl_xor_sync(ALL_LANES, sums[r], distance);
        if (threadIdx.x == 0) y[(first + r) * n + column] = sums[r];
    }
}

extern "C" void solution(const bf16 *x, const bf16 *weight, bf16 *y, size_t rows, size_t n, size_t k) {
    fused_linear<<<(rows + ROWS - 1) / ROWS * n, 32>>>(x, weight, y, rows, n, k);
}
