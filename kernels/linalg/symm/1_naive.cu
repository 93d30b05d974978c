// A thread for each output. It walks along a row of a as far as the diagonal, and then turns down a column.
#include "kernels/linalg/gemm/gemm.cuh"
#include "symm.h"

constexpr int THREADS = 256;

template <typename T>
__global__ void symm_naive(matrix<T> d, matrix<T> lower, matrix<T> b, int64_t m, int64_t n) {
    int64_t row = thread_in_grid() / n, column = thread_in_grid() % n;
    if (row >= m) return;
    float sum = 0;
    for (int64_t k = 0; k < m; k++)
        sum += (float)at(lower, max(row, k), min(row, k)) * (float)at(b, k, column);
    at(d, row, column) = sum;
}

template <typename T> static void run(const uw_job *job) {
    int64_t m = job->tensors[D].shape[0], n = job->tensors[D].shape[1];
    matrix<T> a = matrix_of<T>(job, A);
    if (job->options[UPPER] != 0) a = {a.data, a.column_stride, a.row_stride};
    symm_naive<<<ceil_div(m * n, THREADS), THREADS, 0, job->stream>>>(matrix_of<T>(job, D), a,
                                                                      matrix_of<T>(job, B), m, n);
}

RUNG(symm_naive) = {
    .name = "naive",
    .idea = "a thread per output, which turns at the diagonal",
    .architectures = UW_ANY_GPU,
    .launch = EACH_FLOAT(run),
};
