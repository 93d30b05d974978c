/* The job's tensors are [before, after, axis]. */
#pragma once

#include "device/rows/choice.h"

enum { DX, DY, Y };
enum { AXIS, LOG, SCALE };

static inline row_shape row_shape_of(const uw_job *job) {
    row_shape shape = {&job->tensors[DY], 2};
    return shape;
}
