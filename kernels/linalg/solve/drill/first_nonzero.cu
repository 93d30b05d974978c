// Find the bug. A thread solves one system, and swaps rows so that it never divides by zero.
constexpr int N = 4, THREADS = 64;

__global__ void solve(const float *a, const float *b, float *x, size_t count) {
    size_t m = blockIdx.x * (size_t)THREADS + threadIdx.x;
    if (m >= count) return;
    float rows[N][N + 1];
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= N; j++) rows[i][j] = j < N ? a[(m * N + i) * N + j] : b[m * N + i];

    for (int step = 0; step < N; step++) {
        for (int i = step + 1; i < N; i++) {
            if (rows[step][step] != 0) continue;
            for (int j = 0; j <= N; j++) {
                float displaced = rows[step][j];
                rows[step][j] = rows[i][j];
                rows[i][j] = displaced;
            }
        }
        for (int i = step + 1; i < N; i++)
            for (int j = N; j > step; j--) rows[i][j] -= rows[i][step] / rows[step][step] * rows[step][j];
    }

    for (int i = N - 1; i >= 0; i--) {
        for (int j = i + 1; j < N; j++) rows[i][N] -= rows[i][j] * rows[j][N];
        x[m * N + i] = rows[i][N] /= rows[i][i];
    }
}

extern "C" void solution(const float *a, const float *b, float *x, size_t count) {
    solve<<<(count + THREADS - 1) / THREADS, THREADS>>>(a, b, x, count);
}
