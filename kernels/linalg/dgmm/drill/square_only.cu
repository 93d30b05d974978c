// Find the bug. This is right for every square matrix.
constexpr int THREADS = 256;

__global__ void scale_rows(const float *a, const float *d, float *y, size_t rows, size_t columns) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows * columns) y[i] = d[i / rows] * a[i];
}

extern "C" void solution(const float *a, const float *d, float *y, size_t rows, size_t columns) {
    scale_rows<<<(rows * columns + THREADS - 1) / THREADS, THREADS>>>(a, d, y, rows, columns);
}
