#include "../descriptor.h"

extern const uw_op_definition uw_normalize_backward_op;
extern const uw_rung uw_normalize_backward_registers, uw_normalize_backward_cluster,
    uw_normalize_backward_split, uw_normalize_backward_narrow, uw_normalize_backward_columns;

static const uw_rung *const rungs[] = {&uw_normalize_backward_registers, &uw_normalize_backward_cluster,
                                       &uw_normalize_backward_split, &uw_normalize_backward_narrow,
                                       &uw_normalize_backward_columns};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *x = &tensors[SAVED_X];
    UW_TRY(check_options(x, options));
    UW_TRY(uw_check_form(&uw_normalize_backward_op.about, tensors, DY, *x));
    tensors[DX] = uw_dense(NULL, x->dtype, x->rank, x->shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    arrange_all(job, views, uw_normalize_backward_op.about.tensor_count);
}

static const uw_rung *choose(const uw_job *job) {
    row_rungs tuned = {.narrow = &uw_normalize_backward_narrow,
                       .registers = &uw_normalize_backward_registers,
                       .cluster = &uw_normalize_backward_cluster,
                       .split = &uw_normalize_backward_split,
                       .columns = &uw_normalize_backward_columns};
    return choose_row_rung(job, rows_of_x_and_dy(job), tuned);
}

const uw_op_definition uw_normalize_backward_op = {
    .about = {.name = "normalize_backward",
              .family = "nn",
              .doc = "the gradient of normalize",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[DX] = {"dx", "x's shape"},
                          [DY] = {"dy", "the gradient of y", .in_place = true},
                          [SAVED_X] = {"x", "the forward pass's input"}},
              .option_count = NORMALIZE_OPTIONS,
              .options = NORMALIZE_OPTION_TABLE,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_normalize_backward(uw_context *ctx, uw_tensor dx, uw_tensor dy, uw_tensor x, uw_norm norm,
                                int axis, double eps) {
    double options[] = {[NORM] = norm, [AXIS] = axis, [EPS] = eps};
    return uw_call(ctx, &uw_normalize_backward_op.about, (uw_tensor[]){dx, dy, x}, options);
}
