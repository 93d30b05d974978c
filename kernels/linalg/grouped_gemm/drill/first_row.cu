// Find the bug. Each thread finds its row's group, and sums one output.
#include <cuda_bf16.h>
#include <stdint.h>

__global__ void product(const __nv_bfloat16 *a, const __nv_bfloat16 *b, const int *sizes, __nv_bfloat16 *d,
                        size_t rows, size_t n, size_t k) {
    size_t output = (size_t)blockIdx.x * blockDim.x + threadIdx.x, i = output / n, j = output % n;
    if (i >= rows) return;
    size_t group = 0, end = sizes[0];
    while (end < i) end += sizes[++group];
    float sum = 0;
    for (size_t l = 0; l < k; l++) sum += (float)a[i * k + l] * (float)b[(group * n + j) * k + l];
    d[output] = sum;
}

extern "C" void solution(const __nv_bfloat16 *a, const __nv_bfloat16 *b, const int32_t *sizes,
                         __nv_bfloat16 *d, size_t groups, size_t m, size_t n, size_t k) {
    product<<<(groups * m * n + 255) / 256, 256>>>(a, b, sizes, d, groups * m, n, k);
}
