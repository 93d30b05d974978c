// Find the bug. A thread owns an output, and skips the zeros of its row of a.
#include <stddef.h>

__global__ void trmm(const float *a, const float *b, float *d, size_t m, size_t n, size_t k) {
    size_t output = (size_t)blockIdx.x * blockDim.x + threadIdx.x, i = output / n, j = output % n;
    if (i >= m) return;
    float sum = 0;
    for (size_t p = 0; p < k && p < i; p++) sum += a[i * k + p] * b[p * n + j];
    d[output] = sum;
}

extern "C" void solution(const float *a, const float *b, float *d, size_t m, size_t n, size_t k) {
    trmm<<<(m * n + 255) / 256, 256>>>(a, b, d, m, n, k);
}
