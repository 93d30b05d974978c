#include "rmsnorm_backward.h"

#include "kernels/nn/layernorm/trailing.h"

extern const uw_op_definition uw_rmsnorm_backward_op;
extern const uw_rung uw_rmsnorm_backward_persistent, uw_rmsnorm_backward_wide;

static const uw_rung *const rungs[] = {&uw_rmsnorm_backward_persistent, &uw_rmsnorm_backward_wide};

static const extent extents[UW_MAX_TENSORS] = {
    [DWEIGHT] = PER_COLUMN, [RSTD] = PER_ROW, [WEIGHT] = PER_COLUMN};

static uw_status infer(uw_tensor *tensors, const double *options) {
    return infer_extents(&uw_rmsnorm_backward_op.about, tensors, extents, X, options[AXES]);
}

static void arrange(uw_job *job, uw_tensor *views) {
    fold_extents(&uw_rmsnorm_backward_op.about, job, views, extents);
}

static const uw_rung *choose(const uw_job *job) { return rungs[uw_applies(rungs[0], job) ? 0 : 1]; }

const uw_op_definition uw_rmsnorm_backward_op = {
    .about = {.name = "rmsnorm_backward",
              .family = "nn",
              .doc = "the gradients of rmsnorm, from its saved rstd",
              .dtypes = UW_FLOATS,
              .output_count = 2,
              .tensor_count = 7,
              .tensors = {[DX] = {"dx", "x's shape; also the residual's gradient", .optional = true},
                          [DWEIGHT] = {"dweight", "the shape of the normalised axes", .optional = true},
                          [DY] = {"dy", "like x", .in_place = true},
                          [X] = {"x", "what was normalised: the sum, if there was a residual"},
                          [RSTD] = {"rstd", "f32, from the forward pass", .has_own_dtype = true},
                          [WEIGHT] = {"weight", "the shape of the normalised axes", .optional = true},
                          [DSUM] = {"dsum", "the gradient of the forward pass's sum, added to dx",
                                    .optional = true, .in_place = true}},
              .option_count = 1,
              .options = {[AXES] = {"axes", "how many trailing axes were normalised", UW_OPTION_INTEGER, 1}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_rmsnorm_backward(uw_context *ctx, uw_tensor dx, uw_tensor dweight, uw_tensor dy, uw_tensor x,
                              uw_tensor rstd, uw_tensor weight, uw_tensor dsum, int axes) {
    return uw_call(ctx, &uw_rmsnorm_backward_op.about, (uw_tensor[]){dx, dweight, dy, x, rstd, weight, dsum},
                   (double[]){[AXES] = axes});
}
