// Find the bug. This cell works early in training, and gives NaN once a gate is wide open.
constexpr int THREADS = 256;

__device__ float sigmoid(float x) { return expf(x) / (expf(x) + 1); }

__global__ void step(const float *gates, const float *c, float *h, float *next_c, size_t units,
                     size_t hidden) {
    size_t unit = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (unit >= units) return;
    const float *mine = gates + unit / hidden * 4 * hidden + unit % hidden;
    float state = sigmoid(mine[hidden]) * c[unit] + sigmoid(mine[0]) * tanhf(mine[2 * hidden]);
    next_c[unit] = state;
    h[unit] = sigmoid(mine[3 * hidden]) * tanhf(state);
}

extern "C" void solution(const float *gates, const float *c, float *h, float *next_c, size_t batch,
                         size_t hidden) {
    step<<<(batch * hidden + THREADS - 1) / THREADS, THREADS>>>(gates, c, h, next_c, batch * hidden, hidden);
}
