/* The job's x and y are [before, after, axis]. Most rungs see them as rows. y may be x. The mask has x's own
 * shape, with the axis moved to the end. */
#pragma once

#include "device/rows/choice.h"

enum { Y, X, MASK };
enum { AXIS, LOG, SCALE };

static inline bool is_fused(const uw_job *job) {
    return job->tensors[MASK].dtype != UW_NO_DTYPE || job->options[SCALE] != 1;
}

static inline row_shape row_shape_of(const uw_job *job) {
    row_shape shape = {&job->tensors[X], is_fused(job) ? 2 : 1, 0, is_fused(job)};
    return shape;
}
