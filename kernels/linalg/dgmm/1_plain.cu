// The product as any matrix product: a thread takes one output, and sums over a whole row and column,
// although all but one of its terms are zero.
#include "device/rung.cuh"
#include "dgmm.h"

constexpr int THREADS = 256;

template <typename T>
__global__ void dgmm_plain(T *y, const T *a, const T *d, bool left, int64_t rows, int64_t columns,
                           int64_t n) {
    int64_t i = thread_in_grid(), own = left ? i / columns % rows : i % columns;
    if (i >= n) return;
    float sum = 0;
    for (int64_t k = 0; k < (left ? rows : columns); k++)
        sum += (k == own ? (float)d[k] : 0) * (float)a[i + (k - own) * (left ? columns : 1)];
    y[i] = sum;
}

static const char *objection(const uw_job *job) {
    return job->tensors[Y].data == job->tensors[A].data ? "it cannot work in place" : nullptr;
}

template <typename T> static void run(const uw_job *job) {
    const uw_tensor *y = &job->tensors[Y];
    dgmm_plain<<<ceil_div(uw_count(y), THREADS), THREADS, 0, job->stream>>>(
        data<T>(job, Y), data<T>(job, A), data<T>(job, D), job->options[SIDE] == (int)UW_LEFT, y->shape[1],
        y->shape[2], uw_count(y));
}

RUNG(dgmm_plain) = {
    .name = "plain",
    .idea = "as a full matrix product",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = objection,
    .launch = EACH_FLOAT(run),
};
