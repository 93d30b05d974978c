/* Uses ops: rope */
#include "../passes.h"

extern const uw_op_definition uw_rope_backward_op;

static uw_status infer(uw_tensor *tensors, const double *options) {
    return uw_infer_rope(&uw_rope_backward_op.about, tensors, options);
}

/* The transpose of a rotation is the rotation back. */
static void arrange(uw_job *job, uw_tensor *views) { uw_arrange_rope(job, views, -1); }

const uw_op_definition uw_rope_backward_op = {
    .about = {.name = "rope_backward",
              .family = "nn",
              .doc = "the gradient of rope",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"dx", "dy's shape"},
                          [X] = {"dy", "[..., tokens, heads, head_dim]", .in_place = true},
                          [POSITIONS] = ROPE_POSITIONS},
              .option_count = ROPE_OPTIONS,
              .options = ROPE_OPTION_LIST,
              .rung_count = ROPE_RUNGS},
    .rungs = uw_rope_rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = uw_choose_rope,
};

uw_status uw_rope_backward(uw_context *ctx, uw_tensor dx, uw_tensor dy, uw_tensor positions,
                           uw_rope_options options) {
    return uw_call_rope(ctx, &uw_rope_backward_op.about, (uw_tensor[]){dx, dy, positions}, options);
}
