// One thread walks one row. At each step the lanes of a warp are a whole row apart, so each reads its own
// sector.
#include "gemv.cuh"

template <typename W, typename V> __global__ void gemv_thread_per_row(product<W, V> p) {
    int64_t row = thread_in_grid();
    if (row >= p.rows) return;
    sum_of<W> sum = 0;
    for (int64_t k = 0; k < p.length; k++) sum += (sum_of<W>)p.a[row * p.pitch + k] * (sum_of<W>)p.x[k];
    finish(p, row, sum);
}

template <typename W, typename V> static void run(const uw_job *job) {
    product<W, V> p = product_of<W, V>(job);
    gemv_thread_per_row<<<ceil_div(p.rows, THREADS), THREADS, 0, job->stream>>>(p);
}

RUNG(gemv_thread_per_row) = {
    .name = "thread_per_row",
    .idea = "one thread per row",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_ROWS, UW_DENSE, UW_STRIDED, UW_DENSE},
    .launch = EACH_PRODUCT(run),
};
