// Both gradients of a pointwise loss, in one pass of the elementwise engine.
#include "../pointwise.cuh"
#include "device/elementwise/engine.cuh"

constexpr int DEPTH = 2;

// dy is the third input if each element has its own, and otherwise `shared_dy`. Both may be absent.
template <typename T, uw_loss_kind KIND>
__global__ void loss_gradients(operands<T, 2, 3, DEPTH> all, settings s, const T *shared_dy) {
    span mine = await_span(all);
    bool has_own_dy = all.in[2].data;
    float shared = has_own_dy ? 0 : s.per_loss * (shared_dy ? (float)*shared_dy : 1);
    work_on_span(all, mine, [&](float *out, const float *in) {
        slopes slope = pointwise_slopes(KIND, s, in[X], in[TARGET]);
        float dy = in[2] + shared; // an absent input reads as zero
        out[DX] = dy * slope.of_x;
        out[DTARGET] = dy * slope.of_target;
    });
}

template <typename T> static void run(const uw_job *job) {
    const uw_tensor *inputs = &job->tensors[BACKWARD_OUTPUTS];
    const uw_tensor tensors[] = {job->tensors[DX], job->tensors[DTARGET], inputs[X], inputs[TARGET],
                                 is_reduced(job) ? uw_tensor{} : inputs[DY]};
    auto all = operands_of<T, 2, 3, DEPTH>(tensors);
    settings s = settings_of(job, inputs);
    launch(job, FOR_POINTWISE_KIND(s.kind, loss_gradients, T), grid_for(all), all, s,
           (const T *)inputs[DY].data);
}

RUNG(loss_backward_fused) = {
    .name = "fused",
    .idea = "both gradients of a pointwise loss from one read",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS},
    .objection = unless_pointwise,
    .launch = EACH_FLOAT(run),
};
