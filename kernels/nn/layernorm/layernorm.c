#include "layernorm.h"

#include "shape.h"
#include "trailing.h"

extern const uw_op_definition uw_layernorm_op;
extern const uw_rung uw_layernorm_naive, uw_layernorm_shared, uw_layernorm_shuffles, uw_layernorm_registers,
    uw_layernorm_cluster, uw_layernorm_split, uw_layernorm_narrow, uw_layernorm_resident;

static const uw_rung *const rungs[] = {&uw_layernorm_naive,     &uw_layernorm_shared,  &uw_layernorm_shuffles,
                                       &uw_layernorm_registers, &uw_layernorm_cluster, &uw_layernorm_split,
                                       &uw_layernorm_narrow,    &uw_layernorm_resident};

static const extent extents[UW_MAX_TENSORS] = {
    [MEAN] = PER_ROW, [RSTD] = PER_ROW, [WEIGHT] = PER_COLUMN, [BIAS] = PER_COLUMN};

static uw_status infer(uw_tensor *tensors, const double *options) {
    return infer_norm(&uw_layernorm_op.about, tensors, options, extents);
}

static void arrange(uw_job *job, uw_tensor *views) {
    fold_extents(&uw_layernorm_op.about, job, views, extents);
}

static const uw_rung *choose(const uw_job *job) {
    row_rungs engine = {&uw_layernorm_narrow, &uw_layernorm_registers, &uw_layernorm_cluster,
                        &uw_layernorm_split};
    const uw_rung *rung = choose_row_rung(job, row_shape_of(job), engine);
    return rung == engine.split && uw_applies(&uw_layernorm_resident, job) ? &uw_layernorm_resident : rung;
}

const uw_op_definition uw_layernorm_op = {
    .about = {.name = "layernorm",
              .family = "nn",
              .doc = "(x - mean) / sqrt(variance + eps) * weight + bias, over the trailing axes",
              .dtypes = UW_FLOATS,
              .output_count = 4,
              .tensor_count = 8,
              .tensors = {[Y] = {"y", "x's shape"},
                          [SUM] = {"sum", "x + residual, if there is a residual", .optional = true},
                          [MEAN] = {"mean", "f32, x's shape without the normalised axes", .optional = true},
                          [RSTD] = {"rstd", "f32, 1 / sqrt(variance + eps) for each row", .optional = true},
                          [X] = {"x", "any shape with at least one axis", .in_place = true},
                          [WEIGHT] = {"weight", "the shape of the normalised axes", .optional = true},
                          [BIAS] = {"bias", "the shape of the normalised axes", .optional = true},
                          [RESIDUAL] = {"residual", "like x, and added to it first", .optional = true,
                                        .updated_by = SUM}},
              .option_count = 2,
              .options = {[AXES] = {"axes", "how many trailing axes are normalised", UW_OPTION_INTEGER, 1},
                          [EPS] = {"eps", "added to the variance", UW_OPTION_REAL, 1e-5}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_add_layernorm(uw_context *ctx, uw_tensor y, uw_tensor sum, uw_tensor mean, uw_tensor rstd,
                           uw_tensor x, uw_tensor weight, uw_tensor bias, uw_tensor residual, int axes,
                           double eps) {
    return uw_call(ctx, &uw_layernorm_op.about, (uw_tensor[]){y, sum, mean, rstd, x, weight, bias, residual},
                   (double[]){[AXES] = axes, [EPS] = eps});
}

uw_status uw_layernorm(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor weight, uw_tensor bias, int axes,
                       double eps) {
    uw_tensor absent = {0};
    return uw_add_layernorm(ctx, y, absent, absent, absent, x, weight, bias, absent, axes, eps);
}
