/* What the descriptors of trmm and symm share. */
#pragma once

#include "core/op.h"
#include "kernels/linalg/gemm/gemm.h"

#include <inttypes.h>

static inline uw_status infer_product(const uw_op *op, uw_tensor *tensors) {
    for (int t = A; t <= B; t++)
        if (tensors[t].rank != 2)
            return uw_invalid("%s has shape %s; expected a matrix", op->tensors[t].name,
                              uw_shape_words(&tensors[t]).text);
    UW_TRY(uw_check_same_dtype(op, tensors, B, A));
    if (tensors[A].shape[1] != tensors[B].shape[0])
        return uw_invalid("b has shape %s; expected %" PRId64 " rows, one for each column of a",
                          uw_shape_words(&tensors[B]).text, tensors[A].shape[1]);
    tensors[D] = uw_matrix(NULL, tensors[A].dtype, tensors[A].shape[0], tensors[B].shape[1]);
    return UW_OK;
}

static inline void arrange_product(uw_job *job, uw_tensor *views) {
    for (int t = D; t <= B; t++) job->tensors[t] = views[t];
}
