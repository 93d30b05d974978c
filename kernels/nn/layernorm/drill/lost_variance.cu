// Find the bug. One warp takes a row, and gathers the mean and the variance in one pass. Rows far from zero
// come out wrong.
__device__ float warp_total(float value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

__global__ void layernorm(const float *x, const float *weight, const float *bias, float *y, size_t columns) {
    x += blockIdx.x * columns;
    y += blockIdx.x * columns;

    float sum = 0, squares = 0;
    for (size_t i = threadIdx.x; i < columns; i += 32) sum += x[i], squares += x[i] * x[i];
    float mean = warp_total(sum) / columns;
    float variance = warp_total(squares) / columns - mean * mean;

    float rstd = rsqrtf(variance + 1e-5f);
    for (size_t i = threadIdx.x; i < columns; i += 32) y[i] = (x[i] - mean) * rstd * weight[i] + bias[i];
}

extern "C" void solution(const float *x, const float *weight, const float *bias, float *y, size_t rows,
                         size_t columns) {
    layernorm<<<rows, 32>>>(x, weight, bias, y, columns);
}
