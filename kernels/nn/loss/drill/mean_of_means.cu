// Find the bug. Each warp averages its own squared errors, and the result is the average of those. It is
// right for every size that is a multiple of 32.
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void mse(const float *x, const float *target, float *y, size_t count) {
    size_t first = blockIdx.x * (size_t)32, i = first + threadIdx.x;
    float error = i < count ? x[i] - target[i] : 0, sum = error * error;
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);

    float share = sum / min(count - first, (size_t)32) / gridDim.x;
    if (threadIdx.x == 0) atomicAdd(y, share);
}

extern "C" void solution(const float *x, const float *target, float *y, size_t rows, size_t columns) {
    cudaMemset(y, 0, sizeof *y);
    mse<<<(rows * columns + 31) / 32, 32>>>(x, target, y, rows * columns);
}
