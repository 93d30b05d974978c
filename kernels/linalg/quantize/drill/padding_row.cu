// Find the bug. This works until a batch is padded.
#include <cuda_fp8.h>
#include <float.h>

constexpr unsigned ALL_LANES = 0xffffffff;

// A warp takes a row.
__global__ void quantize(const float *x, __nv_fp8_e4m3 *y, float *scales, size_t columns) {
    x += blockIdx.x * columns;
    y += blockIdx.x * columns;
    float largest = 0;
    for (size_t j = threadIdx.x; j < columns; j += 32)
        if (isfinite(x[j])) largest = fmaxf(largest, fabsf(x[j]));
    for (int distance = 16; distance > 0; distance /= 2)
        largest = fmaxf(largest, __shfl_xor_sync(ALL_LANES, largest, distance));

    float scale = largest / 448;
    if (threadIdx.x == 0) scales[blockIdx.x] = scale;
    for (size_t j = threadIdx.x; j < columns; j += 32) y[j] = __nv_fp8_e4m3(x[j] / scale);
}

extern "C" void solution(const float *x, __nv_fp8_e4m3 *y, float *scales, size_t rows, size_t columns) {
    quantize<<<rows, 32>>>(x, y, scales, columns);
}
