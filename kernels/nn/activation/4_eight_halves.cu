// A pair is still only four bytes in flight. Here a thread owns a 16-byte chunk of four pairs, whose eight
// formulas also share one index calculation and hide each other's latency.
#include "activation.cuh"
#include "device/chunk.cuh"

template <typename T, uw_activation_kind F>
__global__ void activation_eight_halves(T *y, const T *x, const T *up, int64_t n,
                                        activation_settings settings) {
    int64_t first = 8 * thread_in_grid();
    if (first + 8 <= n) {
        floats<T> values = unpack<T>(*(const chunk *)(x + first));
        floats<T> by = IS_GATED<F> ? unpack<T>(*(const chunk *)(up + first)) : values;
#pragma unroll
        for (int i = 0; i < 8; i++) values.at[i] = output_of<T, F>(values.at[i], by.at[i], settings);
        *(chunk *)(y + first) = pack<T>(values);
    } else {
#pragma unroll 1
        for (int64_t i = first; i < n; i++) activate_one<T, F>(y, x, up, i, settings);
    }
}

template <typename T> static void run(const uw_job *job) {
    with_kind(job, [&]<uw_activation_kind F>(activation_settings settings) {
        start_plain(job, activation_eight_halves<T, F>, 8, settings);
    });
}

RUNG(activation_eight_halves) = {
    .name = "eight_halves",
    .idea = "eight 16-bit floats per load and store",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED},
    .launch = EACH_HALF(run),
};
