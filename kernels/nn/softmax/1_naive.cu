// One thread takes a row, and reads it three times: for the maximum, for the sum, and to write. The lanes of
// a warp are a whole row apart, so no access coalesces.
#include "softmax.cuh"

constexpr int THREADS = 64;

template <typename T> __global__ void softmax_naive(softmax_rows<T> rows) {
    int64_t row = thread_in_grid();
    if (row >= rows.count) return;
    const T *x = rows.x + row * rows.x_pitch;
    T *y = rows.y + row * rows.y_pitch;

    float max = LOWEST;
    for (int64_t i = 0; i < rows.length; i++) max = fmaxf(max, x[i]);
    double sum = 0; // one f32 running over a long row would lose its small terms
    for (int64_t i = 0; i < rows.length; i++) sum += expf((float)x[i] - max);
    normaliser by = normaliser_of({max, (float)sum}, rows.log);
    for (int64_t i = 0; i < rows.length; i++) y[i] = normalise(x[i], by, rows.log);
}

template <typename T> static void run(const uw_job *job) {
    softmax_rows<T> rows = rows_of<T>(job);
    softmax_naive<<<ceil_div(rows.count, THREADS), THREADS, 0, job->stream>>>(rows);
}

RUNG(softmax_naive) = {
    .name = "naive",
    .idea = "one thread per row, three passes",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS},
    .objection = takes_no_mask,
    .launch = EACH_FLOAT(run),
};
