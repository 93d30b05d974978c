// The slope comes from x again, which costs no more to read than a saved y and is accurate where y has
// saturated.
#include "../kinds.cuh"
#include "activation_backward.h"
#include "device/elementwise/engine.cuh"

// Where the function is flat, not even an infinite gradient gets through.
DEVICE float chain(float dy, float slope) { return slope == 0 ? 0 : dy * slope; }

template <typename T, uw_activation_kind F>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS)
    activation_gradient(operands<T, 1, 2, 1> all, activation_settings settings) {
    for_each_element(
        all, [&](float *dx, const float *in) { *dx = chain(in[0], activate<T>(F, in[1], settings).slope); });
}

template <typename T, uw_activation_kind F>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS)
    gated_gradients(operands<T, 2, 3, 1> all, activation_settings settings) {
    for_each_element(all, [&](float *out, const float *in) {
        float dy = in[0], up = in[2];
        activated gate = activate<T>(F, in[1], settings);
        out[DX] = chain(dy * up, gate.slope);
        out[DUP] = dy * gate.value;
    });
}

template <typename T> static void run(const uw_job *job) {
    const uw_tensor *tensors = job->tensors;
    with_kind(job, [&]<uw_activation_kind F>(activation_settings settings) {
        if constexpr (IS_GATED<F>) {
            auto all = operands_of<T, 2, 3, 1>(tensors);
            launch(job, gated_gradients<T, F>, grid_for(all), all, settings);
        } else {
            uw_tensor used[] = {tensors[DX], tensors[DY], tensors[X]};
            auto all = operands_of<T, 1, 2, 1>(used);
            launch(job, activation_gradient<T, F>, grid_for(all), all, settings);
        }
    });
}

RUNG(activation_backward_engine) = {
    .name = "engine",
    .idea = "the slope, recomputed from x on the elementwise engine",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS},
    .launch = EACH_FLOAT(run),
};
