// Find the bug. This checks its indices, and still lets a bad one through.
#include <stdint.h>

constexpr int THREADS = 128;

// A block takes one token.
__global__ void look_up(const float *weight, const int64_t *indices, float *y, size_t rows, size_t width) {
    int row = indices[blockIdx.x];
    bool exists = row >= 0 && (size_t)row < rows;
    for (size_t j = threadIdx.x; j < width; j += THREADS)
        y[blockIdx.x * width + j] = exists ? weight[row * width + j] : 0;
}

extern "C" void solution(const float *weight, const int64_t *indices, float *y, size_t tokens, size_t rows,
                         size_t width) {
    look_up<<<tokens, THREADS>>>(weight, indices, y, rows, width);
}
