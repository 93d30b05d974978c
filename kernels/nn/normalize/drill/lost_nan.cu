// Find the bug. One warp takes a row. It is right for every row of ordinary numbers, and for a row of zeros.
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void normalize(const float *x, float *y, size_t columns) {
    x += blockIdx.x * columns;
    y += blockIdx.x * columns;

    float squares = 0;
    for (size_t i = threadIdx.x; i < columns; i += 32) squares += x[i] * x[i];
    for (int distance = 16; distance > 0; distance /= 2)
        squares += __shfl_xor_sync(ALL_LANES, squares, distance);

    float norm = sqrtf(squares);
    float divisor = fmaxf(norm, 1e-12f);
    for (size_t i = threadIdx.x; i < columns; i += 32) y[i] = x[i] / divisor;
}

extern "C" void solution(const float *x, float *y, size_t rows, size_t columns) {
    normalize<<<rows, 32>>>(x, y, columns);
}
