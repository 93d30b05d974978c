// The losses went out to memory only to come straight back. Here each thread adds them up in a register as
// the elementwise engine hands it 16-byte chunks, and the last block to finish adds the blocks' totals.
#include "device/elementwise/engine.cuh"
#include "device/elementwise/total.cuh"
#include "pointwise.cuh"

// An SM has 128 KB in flight either way. A chunk of 16-bit floats is more work, and needs more warps.
template <typename T> constexpr int SUM_DEPTH = sizeof(T) == 4 ? 8 : 4;
template <typename T> constexpr int BLOCKS_PER_SM = 16 / SUM_DEPTH<T>;
constexpr int MAP_DEPTH = 2;

template <typename T, uw_loss_kind KIND>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS, blocks_that_fit(ELEMENTWISE_THREADS, BLOCKS_PER_SM<T>))
    loss_summed(T *y, operands<T, 1, 2, SUM_DEPTH<T>> all, settings s, float *partials, unsigned *counter) {
    float sum = 0;
    for_each_element_in_turns(
        all, [&](float *, const float *in) { sum += pointwise_loss(KIND, s, in[X], in[TARGET]); });
    if (total_over_grid(sum, partials, counter)) *y = sum * s.per_loss;
}

template <typename T, uw_loss_kind KIND>
__global__ void loss_mapped(operands<T, 1, 2, MAP_DEPTH> all, settings s) {
    for_each_element(all,
                     [&](float *y, const float *in) { *y = pointwise_loss(KIND, s, in[X], in[TARGET]); });
}

static size_t scratch_bytes(const uw_job *job) {
    return is_reduced(job) ? job->gpu.sms * BLOCKS_PER_SM<f16> * sizeof(float) : 0;
}

template <typename T> static void run(const uw_job *job) {
    const uw_tensor *inputs = &job->tensors[FORWARD_OUTPUTS];
    settings s = settings_of(job, inputs);
    if (is_reduced(job)) {
        const uw_tensor no_output[] = {{}, inputs[X], inputs[TARGET]};
        auto all = operands_of<T, 1, 2, SUM_DEPTH<T>>(no_output);
        launch(job, FOR_POINTWISE_KIND(s.kind, loss_summed, T),
               grid_for(all, job->gpu.sms * BLOCKS_PER_SM<T>), data<T>(job, Y), all, s, (float *)job->scratch,
               job->counters);
    } else {
        auto all = operands_of<T, 1, 2, MAP_DEPTH>(job->tensors);
        launch(job, FOR_POINTWISE_KIND(s.kind, loss_mapped, T), grid_for(all), all, s);
    }
}

RUNG(loss_fused) = {
    .name = "fused",
    .idea = "sum in registers, 16 bytes at a time, in one launch",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_ROWS},
    .objection = unless_pointwise,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
