/* The shapes of the forward pass. Include layernorm.h or rmsnorm.h first. */
#pragma once

#include "device/rows/choice.h"

static inline row_shape row_shape_of(const uw_job *job) {
    row_shape shape = {&job->tensors[X], job->tensors[RESIDUAL].dtype == UW_NO_DTYPE ? 1 : 2};
    return shape;
}

#ifndef __cplusplus
#include "trailing.h"

static inline uw_status infer_norm(const uw_op *op, uw_tensor *tensors, const double *options,
                                   const extent *extents) {
    if (options[EPS] < 0) return uw_invalid("eps is %g; expected 0 or more", options[EPS]);
    UW_TRY(infer_extents(op, tensors, extents, X, options[AXES]));
    if (tensors[RESIDUAL].dtype == UW_NO_DTYPE) tensors[SUM] = (uw_tensor){0};
    return UW_OK;
}
#endif
