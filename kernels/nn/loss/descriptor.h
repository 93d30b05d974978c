/* The part of the descriptor that loss and loss_backward share: inputs, options, checks and arrangement. */
#pragma once

#include "core/op.h"
#include "device/elementwise/arrange.h"
#include "loss.h"

#include <math.h>

static const char *const kinds[] = {"mse",     "huber",  "hinge",      "hinge_embedding", "kl",
                                    "triplet", "cosine", "similarity", "cross_entropy",   NULL};
static const char *const reductions[] = {"none", "sum", "mean", "batchmean", NULL};

#define LOSS_INPUTS(first, x_in_place)                                                                       \
    [(first) + X] = {"x", "predictions, anchors or logits", .in_place = (x_in_place)},                       \
               [(first) + TARGET] = {"target", "like x; triplet's positives; absent for cross_entropy",      \
                                     .optional = true},                                                      \
               [(first) + NEGATIVE] = {"negative", "like x; for triplet alone", .optional = true},           \
               [(first) + LABELS] = {                                                                        \
                   "labels",                                                                                 \
                   "i32 or i64, x's shape without the axis; cross_entropy's classes, or cosine's 1 and -1",  \
                   .optional = true, .has_own_dtype = true}

#define LOSS_OPTION_TABLE                                                                                    \
    {                                                                                                        \
        [KIND] = {"kind", "the formula", UW_OPTION_CHOICE, UW_LOSS_MSE, kinds},                              \
        [REDUCTION] = {"reduction", "how the losses combine; batchmean divides by x's first length",         \
                       UW_OPTION_CHOICE, UW_LOSS_MEAN, reductions},                                          \
        [AXIS] = {"axis", "of the features or classes, for triplet and the kinds after it",                  \
                  UW_OPTION_INTEGER, -1},                                                                    \
        [MARGIN] = {"margin", "of the hinges and triplet (1 if unset), and of cosine (0)", UW_OPTION_REAL,   \
                    NAN},                                                                                    \
        [DELTA] = {"delta", "the error at which huber turns linear", UW_OPTION_REAL, 1},                     \
        [EPS] = {"eps", "added to triplet's differences (1e-6 if unset); similarity's least norm (1e-8)",    \
                 UW_OPTION_REAL, NAN},                                                                       \
        [LOG_TARGET] = {"log_target", "kl's target holds logarithms, as x does", UW_OPTION_FLAG, 0},         \
        [IGNORE_INDEX] = {"ignore_index", "the class that cross_entropy leaves out", UW_OPTION_INTEGER,      \
                          -100},                                                                             \
        [LABEL_SMOOTHING] = {"label_smoothing", "the share of cross_entropy's target that all classes get",  \
                             UW_OPTION_REAL, 0},                                                             \
    }

static inline uw_status call_with(uw_context *ctx, const uw_op *op, const uw_tensor *tensors,
                                  uw_loss_options given) {
    double options[] = {[KIND] = given.kind,
                        [REDUCTION] = given.reduction,
                        [AXIS] = given.axis,
                        [MARGIN] = given.margin,
                        [DELTA] = given.delta,
                        [EPS] = given.eps,
                        [LOG_TARGET] = given.log_target,
                        [IGNORE_INDEX] = (double)given.ignore_index,
                        [LABEL_SMOOTHING] = given.label_smoothing};
    return uw_call(ctx, op, tensors, options);
}

/* The losses before they are reduced. */
static inline uw_tensor each_loss(const uw_tensor *x, const double *options) {
    int rank = 0;
    int64_t shape[UW_MAX_RANK];
    for (int i = 0; i < x->rank; i++)
        if (is_pointwise(options) || i != uw_axis(options[AXIS], x)) shape[rank++] = x->shape[i];
    return uw_dense(NULL, x->dtype, rank, shape);
}

static inline uw_tensor result_for(const uw_tensor *x, const double *options) {
    return options[REDUCTION] == UW_LOSS_NONE ? each_loss(x, options) : uw_dense(NULL, x->dtype, 0, NULL);
}

static inline uw_status check_input(const uw_op *op, const uw_tensor *tensors, int input,
                                    const double *options) {
    uw_loss_kind kind = (uw_loss_kind)options[KIND];
    bool takes[] = {[TARGET] = kind != UW_LOSS_CROSS_ENTROPY,
                    [NEGATIVE] = kind == UW_LOSS_TRIPLET,
                    [LABELS] = kind == UW_LOSS_COSINE || kind == UW_LOSS_CROSS_ENTROPY};
    int t = op->output_count + input;
    const char *name = op->tensors[t].name;
    const uw_tensor *given = &tensors[t], *x = &tensors[op->output_count];
    if (given->dtype == UW_NO_DTYPE)
        return takes[input]
                   ? uw_invalid("%s is absent; expected a tensor, since kind is %s", name, kinds[kind])
                   : UW_OK;
    if (!takes[input]) return uw_invalid("%s is given; expected none, since kind is %s", name, kinds[kind]);
    if (input != LABELS) return uw_check_form(op, tensors, t, *x);
    if (given->dtype != UW_I32 && given->dtype != UW_I64)
        return uw_invalid("labels is %s; expected i32 or i64", uw_dtype_name(given->dtype));
    uw_tensor rows = each_loss(x, options);
    rows.dtype = given->dtype;
    return uw_check_form(op, tensors, t, rows);
}

static inline uw_status check_loss(const uw_op *op, const uw_tensor *tensors, const double *options) {
    if (!is_pointwise(options)) UW_TRY(uw_check_axis(options[AXIS], "x", &tensors[op->output_count]));
    for (int input = TARGET; input <= LABELS; input++) UW_TRY(check_input(op, tensors, input, options));
    if (options[REDUCTION] == UW_LOSS_BATCHMEAN && !is_pointwise(options))
        return uw_invalid("reduction is batchmean; expected none, sum or mean, since kind is %s",
                          kinds[(int)options[KIND]]);
    if (!(options[DELTA] > 0)) return uw_invalid("delta is %g; expected more than 0", options[DELTA]);
    if (options[EPS] < 0) return uw_invalid("eps is %g; expected at least 0", options[EPS]);
    if (!(options[LABEL_SMOOTHING] >= 0 && options[LABEL_SMOOTHING] <= 1))
        return uw_invalid("label_smoothing is %g; expected 0 to 1", options[LABEL_SMOOTHING]);
    return UW_OK;
}

/* Fills in the options that were left unset, and the divisor. */
static inline void settle_options(double *options, const uw_tensor *x) {
    if (isnan(options[MARGIN])) options[MARGIN] = options[KIND] != UW_LOSS_COSINE;
    if (isnan(options[EPS])) options[EPS] = options[KIND] == UW_LOSS_TRIPLET ? 1e-6 : 1e-8;
    uw_tensor losses = each_loss(x, options);
    options[DIVISOR] = 1;
    if (options[REDUCTION] == UW_LOSS_MEAN) options[DIVISOR] = (double)uw_count(&losses);
    if (options[REDUCTION] == UW_LOSS_BATCHMEAN && x->rank > 0) options[DIVISOR] = (double)x->shape[0];
}

/* `like_x` has a bit for each tensor of x's shape. */
static inline void arrange_loss(const uw_op *op, uw_job *job, uw_tensor *views, unsigned like_x) {
    settle_options(job->options, &views[op->output_count]);
    if (is_pointwise(job->options)) {
        uw_arrange_elementwise(job, views, op->tensor_count, like_x);
        for (int t = 0; t < op->tensor_count; t++) /* a scalar needs an axis to have a layout */
            if (job->tensors[t].rank == 0) job->tensors[t] = uw_fold(&views[t], 1, (int[]){0});
        return;
    }
    int axis = uw_axis(job->options[AXIS], &views[op->output_count]);
    for (int t = 0; t < op->tensor_count; t++) {
        if (views[t].dtype == UW_NO_DTYPE)
            job->tensors[t] = (uw_tensor){0};
        else if (like_x >> t & 1)
            job->tensors[t] = uw_fold_around(&views[t], axis);
        else
            job->tensors[t] = uw_fold(&views[t], 1, &views[t].rank);
    }
}

static inline bool has_loss_per_element(const double *options) {
    return is_pointwise(options) && options[REDUCTION] == UW_LOSS_NONE;
}
