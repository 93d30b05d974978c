#include "softmax_backward.h"

#include "core/op.h"

extern const uw_op_definition uw_softmax_backward_op;
extern const uw_rung uw_softmax_backward_registers, uw_softmax_backward_cluster, uw_softmax_backward_split,
    uw_softmax_backward_columns, uw_softmax_backward_narrow;

static const uw_rung *const rungs[] = {&uw_softmax_backward_registers, &uw_softmax_backward_cluster,
                                       &uw_softmax_backward_split, &uw_softmax_backward_columns,
                                       &uw_softmax_backward_narrow};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *dy = &tensors[DY], *y = &tensors[Y];
    UW_TRY(uw_check_axis(options[AXIS], "dy", dy));
    UW_TRY(uw_check_same_dtype(&uw_softmax_backward_op.about, tensors, Y, DY));
    if (!uw_same_shape(y, dy))
        return uw_invalid("y has shape %s; expected %s, like dy", uw_shape_words(y).text,
                          uw_shape_words(dy).text);
    tensors[DX] = uw_dense(NULL, dy->dtype, dy->rank, dy->shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    int axis = uw_axis(job->options[AXIS], &views[DY]);
    for (int t = DX; t <= Y; t++) job->tensors[t] = uw_fold_around(&views[t], axis);
}

static const uw_rung *choose(const uw_job *job) {
    row_rungs engine = {&uw_softmax_backward_narrow, &uw_softmax_backward_registers,
                        &uw_softmax_backward_cluster, &uw_softmax_backward_split,
                        &uw_softmax_backward_columns};
    return choose_row_rung(job, row_shape_of(job), engine);
}

const uw_op_definition uw_softmax_backward_op = {
    .about = {.name = "softmax_backward",
              .family = "nn",
              .doc = "the gradient of softmax or of its logarithm, from its output",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[DX] = {"dx", "dy's shape"},
                          [DY] = {"dy", "any shape", .in_place = true},
                          [Y] = {"y", "the forward pass's output"}},
              .option_count = 3,
              .options = {[AXIS] = {"axis", "the forward pass's axis", UW_OPTION_INTEGER, -1},
                          [LOG] = {"log", "y is the logarithm", UW_OPTION_FLAG, 0},
                          [SCALE] = {"scale", "the forward pass's scale", UW_OPTION_REAL, 1}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_softmax_backward(uw_context *ctx, uw_tensor dx, uw_tensor dy, uw_tensor y, int axis,
                              double scale, bool log) {
    return uw_call(ctx, &uw_softmax_backward_op.about, (uw_tensor[]){dx, dy, y},
                   (double[]){[AXIS] = axis, [LOG] = log, [SCALE] = scale});
}
