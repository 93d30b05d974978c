#include "layernorm_backward.h"

#include "kernels/nn/layernorm/trailing.h"

extern const uw_op_definition uw_layernorm_backward_op;
extern const uw_rung uw_layernorm_backward_persistent, uw_layernorm_backward_wide;

static const uw_rung *const rungs[] = {&uw_layernorm_backward_persistent, &uw_layernorm_backward_wide};

static const extent extents[UW_MAX_TENSORS] = {
    [DWEIGHT] = PER_COLUMN, [DBIAS] = PER_COLUMN, [MEAN] = PER_ROW, [RSTD] = PER_ROW, [WEIGHT] = PER_COLUMN};

static uw_status infer(uw_tensor *tensors, const double *options) {
    return infer_extents(&uw_layernorm_backward_op.about, tensors, extents, X, options[AXES]);
}

static void arrange(uw_job *job, uw_tensor *views) {
    fold_extents(&uw_layernorm_backward_op.about, job, views, extents);
}

static const uw_rung *choose(const uw_job *job) { return rungs[uw_applies(rungs[0], job) ? 0 : 1]; }

const uw_op_definition uw_layernorm_backward_op = {
    .about = {.name = "layernorm_backward",
              .family = "nn",
              .doc = "the gradients of layernorm, from its saved statistics",
              .dtypes = UW_FLOATS,
              .output_count = 3,
              .tensor_count = 9,
              .tensors = {[DX] = {"dx", "x's shape; also the residual's gradient", .optional = true},
                          [DWEIGHT] = {"dweight", "the shape of the normalised axes", .optional = true},
                          [DBIAS] = {"dbias", "the shape of the normalised axes", .optional = true},
                          [DY] = {"dy", "like x", .in_place = true},
                          [X] = {"x", "what was normalised: the sum, if there was a residual"},
                          [MEAN] = {"mean", "f32, from the forward pass", .has_own_dtype = true},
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

uw_status uw_layernorm_backward(uw_context *ctx, uw_tensor dx, uw_tensor dweight, uw_tensor dbias,
                                uw_tensor dy, uw_tensor x, uw_tensor mean, uw_tensor rstd, uw_tensor weight,
                                uw_tensor dsum, int axes) {
    return uw_call(ctx, &uw_layernorm_backward_op.about,
                   (uw_tensor[]){dx, dweight, dbias, dy, x, mean, rstd, weight, dsum},
                   (double[]){[AXES] = axes});
}
