// A thread per row neither coalesces nor makes enough threads. Here a warp takes a row, with its lanes side
// by side, and adds up their sums with shuffles.
#include "device/reduce.cuh"
#include "gemv.cuh"

template <typename W, typename V> __global__ void gemv_warp_per_row(product<W, V> p) {
    int64_t row = thread_in_grid() / WARP;
    if (row >= p.rows) return;
    int lane = threadIdx.x % WARP;
    sum_of<W> sum = 0;
    for (int64_t k = lane; k < p.length; k += WARP)
        sum += (sum_of<W>)p.a[row * p.pitch + k] * (sum_of<W>)p.x[k];
    for (int distance = WARP / 2; distance > 0; distance /= 2) sum += warp_exchange(sum, distance);
    if (lane == 0) finish(p, row, sum);
}

template <typename W, typename V> static void run(const uw_job *job) {
    product<W, V> p = product_of<W, V>(job);
    gemv_warp_per_row<<<ceil_div(p.rows * WARP, THREADS), THREADS, 0, job->stream>>>(p);
}

RUNG(gemv_warp_per_row) = {
    .name = "warp_per_row",
    .idea = "a warp per row, which coalesces",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_ROWS, UW_DENSE, UW_STRIDED, UW_DENSE},
    .launch = EACH_PRODUCT(run),
};
