// Find the bug. This is right for a short prompt, and drifts on a long one.
#include <stdint.h>

constexpr int THREADS = 64;

// A block takes one head of one token.
__global__ void rope(const float *x, const int64_t *positions, float *y, size_t heads, size_t pairs) {
    x += blockIdx.x * 2 * pairs;
    y += blockIdx.x * 2 * pairs;
    int64_t position = positions[blockIdx.x / heads];
    for (size_t i = threadIdx.x; i < pairs; i += THREADS) {
        float angle = position * powf(10000, -(float)i / pairs);
        float sine = sin(angle), cosine = cos(angle);
        y[i] = x[i] * cosine - x[i + pairs] * sine;
        y[i + pairs] = x[i] * sine + x[i + pairs] * cosine;
    }
}

extern "C" void solution(const float *x, const int64_t *positions, float *y, size_t tokens, size_t heads,
                         size_t pairs) {
    rope<<<tokens * heads, THREADS>>>(x, positions, y, heads, pairs);
}
