// Find the bug. This ReLU is right for every number. A network that uses it can diverge without anyone
// noticing.
constexpr int THREADS = 256;

__global__ void relu(const float *x, float *y, size_t n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = fmaxf(x[i], 0);
}

extern "C" void solution(const float *x, float *y, size_t n) {
    relu<<<(n + THREADS - 1) / THREADS, THREADS>>>(x, y, n);
}
