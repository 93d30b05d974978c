// One block takes a row. It sums the powers, an element a thread at a time, and then reads the row again to
// scale it.
#include "device/elementwise/total.cuh"
#include "norm.cuh"

constexpr int THREADS = 256;

template <typename T>
__global__ void normalize_simple(T *y, int64_t y_pitch, const T *x, uw_rows rows, norm_rule rule) {
    x += blockIdx.x * rows.pitch;
    y += blockIdx.x * y_pitch;

    double mine = 0; // one f32 running over a whole tensor would lose its small terms
    for (int64_t i = threadIdx.x; i < rows.length; i += THREADS) mine += power_of(rule, x[i]);
    float scale = scale_for(rule, norm_from(rule, block_reduce<plus_floats>((float)mine)));
    for (int64_t i = threadIdx.x; i < rows.length; i += THREADS) y[i] = (float)x[i] * scale;
}

template <typename T> static void run(const uw_job *job) {
    uw_rows rows = uw_rows_of(&job->tensors[X]);
    normalize_simple<<<rows.count, THREADS, 0, job->stream>>>(
        data<T>(job, Y), uw_rows_of(&job->tensors[Y]).pitch, data<T>(job, X), rows, rule_of(job));
}

RUNG(normalize_simple) = {
    .name = "simple",
    .idea = "a block per row, two passes",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS},
    .launch = EACH_FLOAT(run),
};
