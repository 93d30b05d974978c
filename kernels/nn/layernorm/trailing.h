/* The shapes of a norm over trailing axes: tensors like x, one value per row, and one per column. */
#pragma once

#include "core/op.h"

typedef enum { LIKE_X, PER_ROW, PER_COLUMN } extent;

static inline uw_status check_trailing_axes(double axes, const uw_tensor *x) {
    if (axes >= 1 && axes <= x->rank) return UW_OK;
    return uw_invalid("axes is %g; expected 1 to the rank of x, which has shape %s", axes,
                      uw_shape_words(x).text);
}

static inline uw_tensor tensor_with_extent(extent kind, const uw_tensor *x, int axes) {
    if (kind == PER_ROW) return uw_dense(NULL, UW_F32, x->rank - axes, x->shape);
    if (kind == PER_COLUMN) return uw_dense(NULL, x->dtype, axes, x->shape + x->rank - axes);
    return uw_dense(NULL, x->dtype, x->rank, x->shape);
}

/* Describes the outputs, and checks that each input has its extent. */
static inline uw_status infer_extents(const uw_op *op, uw_tensor *tensors, const extent *extents, int x,
                                      double axes) {
    static const char *const reasons[] = {"like x", "one for each row of x", "one for each column of x"};
    UW_TRY(check_trailing_axes(axes, &tensors[x]));
    for (int t = 0; t < op->tensor_count; t++) {
        uw_tensor wanted = tensor_with_extent(extents[t], &tensors[x], (int)axes), *given = &tensors[t];
        if (t < op->output_count) *given = wanted;
        if (given->dtype == UW_NO_DTYPE) continue;
        if (given->dtype != wanted.dtype)
            return uw_invalid("%s is %s; expected %s", op->tensors[t].name, uw_dtype_name(given->dtype),
                              uw_dtype_name(wanted.dtype));
        if (!uw_same_shape(given, &wanted))
            return uw_invalid("%s has shape %s; expected %s, %s", op->tensors[t].name,
                              uw_shape_words(given).text, uw_shape_words(&wanted).text, reasons[extents[t]]);
    }
    return UW_OK;
}

static inline void fold_extents(const uw_op *op, uw_job *job, const uw_tensor *views, const extent *extents) {
    int axes = (int)job->options[AXES];
    for (int t = 0; t < UW_MAX_TENSORS; t++) {
        const uw_tensor *view = &views[t];
        if (t >= op->tensor_count || view->dtype == UW_NO_DTYPE)
            job->tensors[t] = (uw_tensor){0};
        else if (extents[t] == LIKE_X)
            job->tensors[t] = uw_fold(view, 2, (int[]){view->rank - axes, axes});
        else
            job->tensors[t] = uw_fold(view, 1, &view->rank);
    }
}
