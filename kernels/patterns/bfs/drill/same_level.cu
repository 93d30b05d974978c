// Find the bug. One block pulls: each vertex without a level looks for a neighbour that has one.
#include <stdint.h>

__global__ void bfs(const int32_t *offsets, const int32_t *columns, volatile int32_t *levels, size_t n) {
    for (size_t v = threadIdx.x; v < n; v += blockDim.x) levels[v] = v == 0 ? 0 : -1;
    bool found = true;
    for (int level = 1; __syncthreads_or(found); level++) {
        found = false;
        for (size_t v = threadIdx.x; v < n; v += blockDim.x) {
            for (int e = offsets[v]; e < offsets[v + 1] && levels[v] < 0; e++) {
                if (levels[columns[e]] < 0) continue;
                levels[v] = level;
                found = true;
            }
        }
    }
}

extern "C" void solution(const int32_t *offsets, const int32_t *columns, int32_t *levels, size_t n,
                         size_t m) {
    bfs<<<1, 128>>>(offsets, columns, levels, n);
}
