// Find the bug. One warp takes a row. Rows of ordinary size pass, but those of small values come out too
// large.
__global__ void rmsnorm(const float *x, const float *weight, float *y, size_t columns) {
    x += blockIdx.x * columns;
    y += blockIdx.x * columns;

    float squares = 0;
    for (size_t i = threadIdx.x; i < columns; i += 32) squares += x[i] * x[i];
    for (int distance = 16; distance > 0; distance /= 2)
        squares += __shfl_xor_sync(0xffffffff, squares, distance);

    float rstd = 1 / (sqrtf(squares / columns) + 0x1p-23f);
    for (size_t i = threadIdx.x; i < columns; i += 32) y[i] = x[i] * rstd * weight[i];
}

extern "C" void solution(const float *x, const float *weight, float *y, size_t rows, size_t columns) {
    rmsnorm<<<rows, 32>>>(x, weight, y, columns);
}
