// Find the bug. Four lanes invert one matrix in place, a row each. No row ever moves: each remembers the step
// at which it was the pivot. It is right whenever the pivots happen to lie on the diagonal.
constexpr int N = 4, THREADS = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void invert(const float *a, float *x, size_t count) {
    size_t m = (blockIdx.x * (size_t)THREADS + threadIdx.x) / N;
    int me = threadIdx.x % N, my_step = -1, chosen[N];
    float row[N];
    for (int j = 0; j < N; j++) row[j] = m < count ? a[(m * N + me) * N + j] : j == me;

    for (int step = 0; step < N; step++) {
        float best = -1, mine = my_step < 0 ? fabsf(row[step]) : -1;
        for (int i = 0; i < N; i++) {
            float size = __shfl_sync(ALL_LANES, mine, i, N);
            if (size > best) best = size, chosen[step] = i;
        }
        if (me == chosen[step]) my_step = step;
        float pivot = __shfl_sync(ALL_LANES, row[step], chosen[step], N), multiplier = row[step];
        row[step] = my_step == step;
        for (int j = 0; j < N; j++) {
            float scaled = __shfl_sync(ALL_LANES, row[j], chosen[step], N) / pivot;
            row[j] = my_step == step ? scaled : row[j] - multiplier * scaled;
        }
    }
    for (int j = 0; j < N; j++)
        if (m < count) x[(m * N + my_step) * N + j] = row[j];
}

extern "C" void solution(const float *a, float *x, size_t count) {
    invert<<<(count * N + THREADS - 1) / THREADS, THREADS>>>(a, x, count);
}
