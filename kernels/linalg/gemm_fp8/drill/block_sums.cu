// Find the bug. Each thread sums one output, a block of K at a time.
#include <cuda_bf16.h>
#include <cuda_fp8.h>

__global__ void product(const __nv_fp8_e4m3 *a, const __nv_fp8_e4m3 *b, const float *scale_a,
                        const float *scale_b, __nv_bfloat16 *d, size_t m, size_t n, size_t k) {
    size_t output = (size_t)blockIdx.x * blockDim.x + threadIdx.x, i = output / n, j = output % n;
    if (i >= m) return;
    size_t blocks = (k + 127) / 128;
    float total = 0, sum = 0;
    for (size_t block = 0; block < blocks; block++) {
        for (size_t l = block * 128; l < min(k, block * 128 + 128); l++)
            sum += (float)a[i * k + l] * (float)b[j * k + l];
        total += sum * scale_a[i * blocks + block] * scale_b[j / 128 * blocks + block];
    }
    d[output] = total;
}

extern "C" void solution(const __nv_fp8_e4m3 *a, const __nv_fp8_e4m3 *b, const float *scale_a,
                         const float *scale_b, __nv_bfloat16 *d, size_t m, size_t n, size_t k) {
    product<<<(m * n + 255) / 256, 256>>>(a, b, scale_a, scale_b, d, m, n, k);
}
