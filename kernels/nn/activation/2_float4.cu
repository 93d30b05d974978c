// With four bytes a thread in flight, memory is idle much of the time. Here a thread owns four neighbouring
// floats, and moves them with one instruction each way.
#include "activation.cuh"

template <uw_activation_kind F>
__global__ void activation_float4(float *y, const float *x, const float *up, int64_t n,
                                  activation_settings settings) {
    int64_t first = 4 * thread_in_grid();
    if (first + 4 <= n) {
        float4 in = *(const float4 *)(x + first), by = IS_GATED<F> ? *(const float4 *)(up + first) : in;
        *(float4 *)(y + first) = {
            output_of<float, F>(in.x, by.x, settings), output_of<float, F>(in.y, by.y, settings),
            output_of<float, F>(in.z, by.z, settings), output_of<float, F>(in.w, by.w, settings)};
    } else {
#pragma unroll 1
        for (int64_t i = first; i < n; i++) activate_one<float, F>(y, x, up, i, settings);
    }
}

static void run(const uw_job *job) {
    with_kind(job, [&]<uw_activation_kind F>(activation_settings settings) {
        start_plain(job, activation_float4<F>, 4, settings);
    });
}

RUNG(activation_float4) = {
    .name = "float4",
    .idea = "four f32 per load and store",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED},
    .launch = ONLY_F32(run),
};
