/* Uses ops: activation */
#include "activation_backward.h"

#include "core/op.h"
#include "device/elementwise/arrange.h"

extern const uw_rung uw_activation_backward_engine;
extern const uw_op_definition uw_activation_backward_op;

static const uw_rung *const rungs[] = {&uw_activation_backward_engine};

static uw_status infer(uw_tensor *tensors, const double *options) {
    tensors[DX] = uw_in_same_order(&tensors[X]);
    tensors[DUP] = options[KIND] == UW_ACTIVATION_SWIGLU ? tensors[DX] : (uw_tensor){0};
    return uw_check_activation(&uw_activation_backward_op.about, tensors, options);
}

static void arrange(uw_job *job, uw_tensor *views) { uw_arrange_activation(job, views, UP + 1); }

static const uw_rung *choose(const uw_job *job) {
    (void)job;
    return &uw_activation_backward_engine;
}

const uw_op_definition uw_activation_backward_op = {
    .about = {.name = "activation_backward",
              .family = "nn",
              .doc = "the gradients of activation",
              .dtypes = UW_FLOATS,
              .output_count = 2,
              .tensor_count = 5,
              .tensors = {[DX] = {"dx", "like x", .optional = true},
                          [DUP] = {"dup", "like up", .optional = true},
                          [DY] = {"dy", "like x", .in_place = true},
                          [X] = {"x", "the forward pass's input", .in_place = true},
                          [UP] = {"up", "like x, for swiglu only", .optional = true, .in_place = true}},
              .option_count = 3,
              .options = ACTIVATION_OPTIONS,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_activation_backward(uw_context *ctx, uw_tensor dx, uw_tensor dy, uw_tensor x,
                                 uw_activation_kind kind, double alpha) {
    return uw_call(ctx, &uw_activation_backward_op.about, (uw_tensor[]){dx, {0}, dy, x, {0}},
                   (double[]){kind, alpha, USUAL_THRESHOLD});
}

uw_status uw_swiglu_backward(uw_context *ctx, uw_tensor dgate, uw_tensor dup, uw_tensor dy, uw_tensor gate,
                             uw_tensor up) {
    return uw_call(ctx, &uw_activation_backward_op.about, (uw_tensor[]){dgate, dup, dy, gate, up},
                   (double[]){UW_ACTIVATION_SWIGLU, NAN, USUAL_THRESHOLD});
}
