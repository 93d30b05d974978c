// Find the bug. A row of a is in two pieces, so there are two loops.
#include <stddef.h>

__global__ void symm(const float *a, const float *b, float *d, size_t m, size_t n) {
    size_t place = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (place >= m * n) return;
    size_t row = place / n;
    const float *column = b + place % n;
    float total = 0;
    for (size_t p = 0; p <= row; p++) total += a[row * m + p] * column[p * n];
    for (size_t p = row; p < m; p++) total += a[p * m + row] * column[p * n];
    d[place] = total;
}

extern "C" void solution(const float *a, const float *b, float *d, size_t m, size_t n) {
    symm<<<(m * n + 127) / 128, 128>>>(a, b, d, m, n);
}
