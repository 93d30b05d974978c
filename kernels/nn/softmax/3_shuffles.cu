// The two trees cost 18 barriers a row. With warp shuffles they cost two.
#include "softmax.cuh"

constexpr int THREADS = 256;

DEVICE float larger(float a, float b) { return fmaxf(a, b); }
DEVICE float plus(float a, float b) { return a + b; }

template <typename T> __global__ void softmax_shuffles(softmax_rows<T> rows) {
    const T *x = rows.x + blockIdx.x * rows.x_pitch;
    T *y = rows.y + blockIdx.x * rows.y_pitch;

    float max = LOWEST, sum = 0;
    for (int64_t i = threadIdx.x; i < rows.length; i += THREADS) max = fmaxf(max, x[i]);
    max = block_reduce<larger>(max);
    for (int64_t i = threadIdx.x; i < rows.length; i += THREADS) sum += exp_below(x[i], max);
    sum = block_reduce<plus>(sum);

    normaliser by = normaliser_of({max, sum}, rows.log);
    for (int64_t i = threadIdx.x; i < rows.length; i += THREADS) y[i] = normalise(x[i], by, rows.log);
}

template <typename T> static void run(const uw_job *job) {
    softmax_rows<T> rows = rows_of<T>(job);
    softmax_shuffles<<<rows.count, THREADS, 0, job->stream>>>(rows);
}

RUNG(softmax_shuffles) = {
    .name = "shuffles",
    .idea = "the trees run in registers",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS},
    .objection = takes_no_mask,
    .launch = EACH_FLOAT(run),
};
