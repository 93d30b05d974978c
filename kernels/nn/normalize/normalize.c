#include "descriptor.h"

extern const uw_op_definition uw_normalize_op;
extern const uw_rung uw_normalize_simple, uw_normalize_registers, uw_normalize_cluster, uw_normalize_split,
    uw_normalize_narrow, uw_normalize_columns;

static const uw_rung *const rungs[] = {&uw_normalize_simple, &uw_normalize_registers, &uw_normalize_cluster,
                                       &uw_normalize_split,  &uw_normalize_narrow,    &uw_normalize_columns};

static uw_status infer(uw_tensor *tensors, const double *options) {
    UW_TRY(check_options(&tensors[X], options));
    tensors[Y] = uw_dense(NULL, tensors[X].dtype, tensors[X].rank, tensors[X].shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    arrange_all(job, views, uw_normalize_op.about.tensor_count);
}

static const uw_rung *choose(const uw_job *job) {
    row_rungs tuned = {.narrow = &uw_normalize_narrow,
                       .registers = &uw_normalize_registers,
                       .cluster = &uw_normalize_cluster,
                       .split = &uw_normalize_split,
                       .columns = &uw_normalize_columns};
    return choose_row_rung(job, rows_of_x(job), tuned);
}

const uw_op_definition uw_normalize_op = {
    .about = {.name = "normalize",
              .family = "nn",
              .doc = "x divided by its L1 or L2 norm along an axis, or by its Frobenius norm",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 2,
              .tensors = {[Y] = {"y", "x's shape"}, [X] = {"x", "any shape", .in_place = true}},
              .option_count = NORMALIZE_OPTIONS,
              .options = NORMALIZE_OPTION_TABLE,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_normalize(uw_context *ctx, uw_tensor y, uw_tensor x, uw_norm norm, int axis, double eps) {
    double options[] = {[NORM] = norm, [AXIS] = axis, [EPS] = eps};
    return uw_call(ctx, &uw_normalize_op.about, (uw_tensor[]){y, x}, options);
}
