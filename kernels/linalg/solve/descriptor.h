/* The part of the descriptor that solve and inverse share. */
#pragma once

#include "core/op.h"
#include "solve.h"

#define INFO_TENSOR                                                                                          \
    {                                                                                                        \
        "info", "i32 for each matrix: 0, or the first step from 1 with a zero pivot, and then its x is NaN", \
            .optional = true                                                                                 \
    }

/* x gets the shape of the tensor `like`. */
static inline uw_status infer_from_squares(uw_tensor *tensors, int like) {
    const uw_tensor *a = &tensors[A];
    if (a->rank < 2 || a->shape[a->rank - 1] != a->shape[a->rank - 2])
        return uw_invalid("a has shape %s; expected square matrices, [..., n, n]", uw_shape_words(a).text);
    tensors[X] = uw_dense(NULL, a->dtype, tensors[like].rank, tensors[like].shape);
    tensors[INFO] = uw_dense(NULL, UW_I32, a->rank - 2, a->shape);
    return UW_OK;
}

static inline void fold_batches(uw_job *job, const uw_tensor *views, int last) {
    int batch_axes = views[A].rank - 2;
    for (int t = X; t <= last; t++)
        job->tensors[t] = t == INFO
                              ? uw_fold(&views[t], 1, &views[t].rank)
                              : uw_fold(&views[t], 3, (int[]){batch_axes, 1, views[t].rank - batch_axes - 1});
}
