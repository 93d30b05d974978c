#include "rmsnorm.h"

#include "kernels/nn/layernorm/shape.h"
#include "kernels/nn/layernorm/trailing.h"

#include <math.h>

extern const uw_op_definition uw_rmsnorm_op;
extern const uw_rung uw_rmsnorm_naive, uw_rmsnorm_shared, uw_rmsnorm_shuffles, uw_rmsnorm_registers,
    uw_rmsnorm_cluster, uw_rmsnorm_split, uw_rmsnorm_narrow;

static const uw_rung *const rungs[] = {&uw_rmsnorm_naive,     &uw_rmsnorm_shared,  &uw_rmsnorm_shuffles,
                                       &uw_rmsnorm_registers, &uw_rmsnorm_cluster, &uw_rmsnorm_split,
                                       &uw_rmsnorm_narrow};

static const extent extents[UW_MAX_TENSORS] = {[RSTD] = PER_ROW, [WEIGHT] = PER_COLUMN};

static uw_status infer(uw_tensor *tensors, const double *options) {
    return infer_norm(&uw_rmsnorm_op.about, tensors, options, extents);
}

static void arrange(uw_job *job, uw_tensor *views) {
    fold_extents(&uw_rmsnorm_op.about, job, views, extents);
}

static const uw_rung *choose(const uw_job *job) {
    row_rungs engine = {&uw_rmsnorm_narrow, &uw_rmsnorm_registers, &uw_rmsnorm_cluster, &uw_rmsnorm_split};
    return choose_row_rung(job, row_shape_of(job), engine);
}

const uw_op_definition uw_rmsnorm_op = {
    .about = {.name = "rmsnorm",
              .family = "nn",
              .doc = "x / sqrt(mean(x^2) + eps) * weight, over the trailing axes",
              .dtypes = UW_FLOATS,
              .output_count = 3,
              .tensor_count = 6,
              .tensors = {[Y] = {"y", "x's shape"},
                          [SUM] = {"sum", "x + residual, if there is a residual", .optional = true},
                          [RSTD] = {"rstd", "f32, 1 / sqrt(mean(x^2) + eps) for each row", .optional = true},
                          [X] = {"x", "any shape with at least one axis", .in_place = true},
                          [WEIGHT] = {"weight", "the shape of the normalised axes", .optional = true},
                          [RESIDUAL] = {"residual", "like x, and added to it first", .optional = true,
                                        .updated_by = SUM}},
              .option_count = 2,
              .options = {[AXES] = {"axes", "how many trailing axes are normalised", UW_OPTION_INTEGER, 1},
                          [EPS] = {"eps", "added to the mean square; by default 2^-23", UW_OPTION_REAL, NAN}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_add_rmsnorm(uw_context *ctx, uw_tensor y, uw_tensor sum, uw_tensor rstd, uw_tensor x,
                         uw_tensor weight, uw_tensor residual, int axes, double eps) {
    return uw_call(ctx, &uw_rmsnorm_op.about, (uw_tensor[]){y, sum, rstd, x, weight, residual},
                   (double[]){[AXES] = axes, [EPS] = eps});
}

uw_status uw_rmsnorm(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor weight, int axes, double eps) {
    uw_tensor absent = {0};
    return uw_add_rmsnorm(ctx, y, absent, absent, x, weight, absent, axes, eps);
}
