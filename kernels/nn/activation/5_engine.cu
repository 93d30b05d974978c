// The rungs before reach the floor, but only on dense, aligned tensors: any other view is copied first. The
// elementwise engine takes rows at any address and pitch. It gives a thread two loads, to pay for the longer
// way to its address.
#include "activation.cuh"
#include "device/elementwise/engine.cuh"

constexpr int LOADS = 2; // that a thread has in flight

template <typename T, uw_activation_kind F, typename Operands>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS)
    activation_engine(Operands all, activation_settings settings) {
    for_each_element(all, [&](float *out, const float *in) {
        out[0] = output_of<T, F>(in[0], in[IS_GATED<F>], settings);
    });
}

template <typename T> static void run(const uw_job *job) {
    with_kind(job, [&]<uw_activation_kind F>(activation_settings settings) {
        constexpr int INPUTS = 1 + IS_GATED<F>;
        with_operands<T, 1, INPUTS, LOADS / INPUTS>(job->tensors, [&](auto all) {
            launch(job, activation_engine<T, F, decltype(all)>, grid_for(all), all, settings);
        });
    });
}

RUNG(activation_engine) = {
    .name = "engine",
    .idea = "several chunks in flight, and rows at any address",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_SPACED, UW_SPACED},
    .launch = EACH_FLOAT(run),
};
