// Find the bug. One warp takes a channel, and reads it only once for both statistics. The algebra is right.
__device__ float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

__global__ void normalise(const float *x, const float *weight, const float *bias, const float *running_mean,
                          const float *running_var, float *y, float *mean, float *inv_std,
                          float *new_running_mean, float *new_running_var, size_t count, size_t pixels) {
    size_t c = blockIdx.x;
    auto place = [&](size_t i) { return (i / pixels * gridDim.x + c) * pixels + i % pixels; };
    float origin = 0, sum = 0, squares = 0;
    for (size_t i = threadIdx.x; i < count; i += 32) {
        float value = x[place(i)] - origin;
        sum += value;
        squares += value * value;
    }
    float offset = warp_sum(sum) / count, variance = warp_sum(squares) / count - offset * offset;
    float centre = origin + offset, scale = rsqrtf(variance + 1e-5f);
    for (size_t i = threadIdx.x; i < count; i += 32)
        y[place(i)] = (x[place(i)] - centre) * scale * weight[c] + bias[c];
    if (threadIdx.x > 0) return;
    mean[c] = centre;
    inv_std[c] = scale;
    new_running_mean[c] = 0.9f * running_mean[c] + 0.1f * centre;
    new_running_var[c] = 0.9f * running_var[c] + 0.1f * variance * count / (count - 1);
}

extern "C" void solution(const float *x, const float *weight, const float *bias, const float *running_mean,
                         const float *running_var, float *y, float *mean, float *inv_std,
                         float *new_running_mean, float *new_running_var, size_t batch, size_t channels,
                         size_t pixels) {
    normalise<<<channels, 32>>>(x, weight, bias, running_mean, running_var, y, mean, inv_std,
                                new_running_mean, new_running_var, batch * pixels, pixels);
}
