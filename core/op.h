/* What an op supplies to uw_call. */
#pragma once

#include "core/error.h"
#include "core/rung.h"

/* Kernels include only their family's header, or each new op would recompile them all. */
#ifndef __cplusplus
#include <upwarp.h>
#endif

typedef struct {
    uw_op about; /* first, so that a public uw_op pointer converts to this struct */
    const uw_rung *const *rungs;

    /* Checks the inputs against each other and the options, and describes the outputs: the optional ones
     * too, but as absent where these inputs cannot give them. */
    uw_status (*infer)(uw_tensor *tensors, const double *options);

    /* Reorders or broadcasts `views`, which start as the caller's tensors, and folds them into the job's. */
    void (*arrange)(uw_job *job, uw_tensor *views);

    /* The fastest rung for the job. If that rung's `prepare` answers that the data do not suit it, or runs
     * out of memory, this is asked again with it as `job->rung`, and must name one that needs no stricter
     * layouts. */
    const uw_rung *(*choose)(const uw_job *job);

    /* Optional: checks the contents of the inputs that uw_prepare reads, before any rung sees them. */
    uw_status (*inspect)(const uw_job *job);
} uw_op_definition;

/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may well be pointers */
#define UW_LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

enum {
    UW_FLOATS = 1 << UW_F32 | 1 << UW_F16 | 1 << UW_BF16,
    UW_FP8 = 1 << UW_E4M3 | 1 << UW_E5M2,
    UW_ALL_DTYPES = (1 << UW_DTYPE_COUNT) - (1 << UW_F32),
};

/* Frees all that uw_prepared_memory gave out. */
void uw_prepared_release(uw_prepared *prepared);

/* Whether a rung can do this job on this GPU. */
bool uw_applies(const uw_rung *rung, const uw_job *job);

bool uw_same_shape(const uw_tensor *a, const uw_tensor *b);

/* For `infer`: refuses an axis that `tensor` lacks, and two tensors whose dtypes differ. */
uw_status uw_check_axis(double axis, const char *name, const uw_tensor *tensor);
uw_status uw_check_same_dtype(const uw_op *op, const uw_tensor *tensors, int which, int like);

/* For `infer`: refuses an input that is present without the dtype and shape of `expected`. */
uw_status uw_check_form(const uw_op *op, const uw_tensor *tensors, int which, uw_tensor expected);

/* A checked axis, counted from the front. */
static inline int uw_axis(double axis, const uw_tensor *tensor) {
    return tensor->rank == 0 ? 0 : axis < 0 ? (int)axis + tensor->rank : (int)axis;
}
