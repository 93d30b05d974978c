// A 16-bit element fills only half of a register, and a warp's load only half of a cache line. Here a thread
// owns a pair: one load, one instruction that rounds both results, and one store. The arithmetic stays in
// f32.
#include "activation.cuh"

template <typename T, uw_activation_kind F>
__global__ void activation_half2(T *y, const T *x, const T *up, int64_t n, activation_settings settings) {
    int64_t first = 2 * thread_in_grid();
    if (first + 2 <= n) {
        float2 in = unpack_pair<T>(*(const uint32_t *)(x + first));
        float2 by = IS_GATED<F> ? unpack_pair<T>(*(const uint32_t *)(up + first)) : in;
        *(uint32_t *)(y + first) =
            pack_pair<T>(output_of<T, F>(in.x, by.x, settings), output_of<T, F>(in.y, by.y, settings));
    } else if (first < n) {
        activate_one<T, F>(y, x, up, first, settings);
    }
}

template <typename T> static void run(const uw_job *job) {
    with_kind(job, [&]<uw_activation_kind F>(activation_settings settings) {
        start_plain(job, activation_half2<T, F>, 2, settings);
    });
}

RUNG(activation_half2) = {
    .name = "half2",
    .idea = "two 16-bit floats per register",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED},
    .launch = EACH_HALF(run),
};
