// One thread takes one element. The function F is a template argument, so this is a dozen kernels to the
// compiler and one to the reader.
#include "activation.cuh"

template <typename T, uw_activation_kind F>
__global__ void activation_scalar(T *y, const T *x, const T *up, int64_t n, activation_settings settings) {
    int64_t i = thread_in_grid();
    if (i < n) activate_one<T, F>(y, x, up, i, settings);
}

template <typename T> static void run(const uw_job *job) {
    with_kind(job, [&]<uw_activation_kind F>(activation_settings settings) {
        start_plain(job, activation_scalar<T, F>, 1, settings);
    });
}

RUNG(activation_scalar) = {
    .name = "scalar",
    .idea = "one thread per element",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .launch = EACH_FLOAT(run),
};
