#include "softmax.h"

#include "core/op.h"

extern const uw_rung uw_softmax_naive, uw_softmax_shared, uw_softmax_shuffles, uw_softmax_online,
    uw_softmax_registers, uw_softmax_cluster, uw_softmax_split, uw_softmax_columns, uw_softmax_narrow;

static const uw_rung *const rungs[] = {&uw_softmax_naive,  &uw_softmax_shared,    &uw_softmax_shuffles,
                                       &uw_softmax_online, &uw_softmax_registers, &uw_softmax_cluster,
                                       &uw_softmax_split,  &uw_softmax_columns,   &uw_softmax_narrow};

static uw_status check_mask(uw_tensor mask, const uw_tensor *x) {
    if (mask.dtype == UW_NO_DTYPE) return UW_OK;
    if (mask.dtype != UW_BOOL && mask.dtype != x->dtype)
        return uw_invalid("mask is %s; expected bool, or %s like x", uw_dtype_name(mask.dtype),
                          uw_dtype_name(x->dtype));
    uw_tensor stretched = mask;
    if (uw_broadcast(&stretched, x)) return UW_OK;
    return uw_invalid("mask has shape %s; expected one that broadcasts to x's %s", uw_shape_words(&mask).text,
                      uw_shape_words(x).text);
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    UW_TRY(uw_check_axis(options[AXIS], "x", &tensors[X]));
    UW_TRY(check_mask(tensors[MASK], &tensors[X]));
    tensors[Y] = uw_dense(NULL, tensors[X].dtype, tensors[X].rank, tensors[X].shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    int axis = uw_axis(job->options[AXIS], &views[X]);
    uw_tensor shape = views[X];
    for (int t = Y; t <= X; t++) job->tensors[t] = uw_fold_around(&views[t], axis);
    if (views[MASK].dtype != UW_NO_DTYPE) {
        uw_broadcast(&views[MASK], &shape);
        uw_fold_around(&views[MASK], axis);
    }
    job->tensors[MASK] = views[MASK];
}

static const uw_rung *choose(const uw_job *job) {
    return choose_row_rung(job, row_shape_of(job),
                           (row_rungs){&uw_softmax_narrow, &uw_softmax_registers, &uw_softmax_cluster,
                                       &uw_softmax_split, &uw_softmax_columns});
}

const uw_op_definition uw_softmax_op = {
    .about = {.name = "softmax",
              .family = "nn",
              .doc = "exp(x) / sum(exp(x)) along an axis, or its logarithm, after an optional scale and mask",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "x's shape"},
                          [X] = {"x", "any shape", .in_place = true},
                          [MASK] = {"mask", "broadcasts to x: bool (false hides), or added to the scaled x",
                                    .optional = true, .has_own_dtype = true}},
              .option_count = 3,
              .options = {[AXIS] = {"axis", "the axis whose values sum to 1", UW_OPTION_INTEGER, -1},
                          [LOG] = {"log", "give the logarithm", UW_OPTION_FLAG, 0},
                          [SCALE] = {"scale", "multiplies x first", UW_OPTION_REAL, 1}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_masked_softmax(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor mask, int axis, double scale,
                            bool log) {
    return uw_call(ctx, &uw_softmax_op.about, (uw_tensor[]){y, x, mask},
                   (double[]){[AXIS] = axis, [LOG] = log, [SCALE] = scale});
}

uw_status uw_softmax(uw_context *ctx, uw_tensor y, uw_tensor x, int axis) {
    return uw_masked_softmax(ctx, y, x, (uw_tensor){0}, axis, 1, false);
}

uw_status uw_log_softmax(uw_context *ctx, uw_tensor y, uw_tensor x, int axis) {
    return uw_masked_softmax(ctx, y, x, (uw_tensor){0}, axis, 1, true);
}
