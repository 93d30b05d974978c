// Make this faster. A warp takes a row, as it should, and yet it reads memory no better than a thread would.
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void gemv(const float *a, const float *x, float *y, size_t k) {
    a += blockIdx.x * k;
    float sum = 0;
    size_t share = (k + 31) / 32, first = threadIdx.x * share;
    for (size_t j = first; j < first + share && j < k; j++) sum += a[j] * x[j];
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

extern "C" void solution(const float *a, const float *x, float *y, size_t m, size_t k) {
    gemv<<<m, 32>>>(a, x, y, k);
}
