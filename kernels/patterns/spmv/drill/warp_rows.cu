// Find the bug. A warp adds up each row, so that its loads coalesce.
#include <stdint.h>

__global__ void spmv(const float *values, const int *offsets, const int *columns, const float *x, float *y,
                     int64_t m) {
    int64_t row = ((int64_t)blockIdx.x * blockDim.x + threadIdx.x) / 32;
    if (row >= m) return;
    int lane = threadIdx.x % 32, start = offsets[row], end = offsets[row + 1];
    if (start == end) return;
    float sum = 0;
    for (int i = start + lane; i < end; i += 32) sum += values[i] * x[columns[i]];
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance);
    if (lane == 0) y[row] = sum;
}

extern "C" void solution(const float *values, const int32_t *offsets, const int32_t *columns, const float *x,
                         float *y, size_t m, size_t n, size_t entries) {
    spmv<<<(m + 7) / 8, 256>>>(values, offsets, columns, x, y, m);
}
