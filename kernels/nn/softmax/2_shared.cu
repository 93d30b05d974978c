// A block takes a row, so its threads read neighbours. They pool their maxima, and then their sums, with a
// tree in shared memory.
#include "softmax.cuh"

constexpr int THREADS = 256;

template <typename T> __global__ void softmax_shared(softmax_rows<T> rows) {
    __shared__ float maxima[THREADS], sums[THREADS];
    const T *x = rows.x + blockIdx.x * rows.x_pitch;
    T *y = rows.y + blockIdx.x * rows.y_pitch;
    int me = threadIdx.x;

    float max = LOWEST, sum = 0;
    for (int64_t i = me; i < rows.length; i += THREADS) max = fmaxf(max, x[i]);
    maxima[me] = max;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (me < half) maxima[me] = fmaxf(maxima[me], maxima[me + half]);
        __syncthreads();
    }

    for (int64_t i = me; i < rows.length; i += THREADS) sum += exp_below(x[i], maxima[0]);
    sums[me] = sum;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (me < half) sums[me] += sums[me + half];
        __syncthreads();
    }

    normaliser by = normaliser_of({maxima[0], sums[0]}, rows.log);
    for (int64_t i = me; i < rows.length; i += THREADS) y[i] = normalise(x[i], by, rows.log);
}

template <typename T> static void run(const uw_job *job) {
    softmax_rows<T> rows = rows_of<T>(job);
    softmax_shared<<<rows.count, THREADS, 0, job->stream>>>(rows);
}

RUNG(softmax_shared) = {
    .name = "shared",
    .idea = "a block per row, with trees in shared memory",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS},
    .objection = takes_no_mask,
    .launch = EACH_FLOAT(run),
};
