// Without its known zeros, each sum is one product, and the op is elementwise. On the right, d is one more
// input of the engine, with a pitch of zero. On the left, a whole span shares one element of it.
#include "device/elementwise/engine.cuh"
#include "dgmm.h"

constexpr int DEPTH = 2;

template <typename Operands>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS) scale_columns(Operands all) {
    for_each_element(all, [](float *y, const float *in) { *y = in[0] * in[1]; });
}

template <typename T, typename Operands>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS) scale_rows(Operands all, const T *d, divisor rows) {
    uint64_t row = span_at(all, thread_in_grid() >> all.team_bits).row;
    const T *factor = d + divide(row, rows);
    for_each_element(all, [=](float *y, const float *a) { *y = *a * (float)*factor; });
}

template <typename T> static void run(const uw_job *job) {
    uw_tensor tensors[] = {job->tensors[Y], job->tensors[A], job->tensors[D]};
    if (job->options[SIDE] == (int)UW_LEFT) {
        with_operands<T, 1, 1, DEPTH>(tensors, [&](auto all) {
            launch(job, scale_rows<T, decltype(all)>, grid_for(all), all, data<T>(job, D),
                   divisor_of(tensors[A].shape[1]));
        });
    } else {
        uw_broadcast(&tensors[D], &tensors[A]);
        with_operands<T, 1, 2, DEPTH>(
            tensors, [&](auto all) { launch(job, scale_columns<decltype(all)>, grid_for(all), all); });
    }
}

RUNG(dgmm_scaling) = {
    .name = "scaling",
    .idea = "skip the known zeros: one product per element",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_SPACED, UW_DENSE},
    .launch = EACH_FLOAT(run),
};
