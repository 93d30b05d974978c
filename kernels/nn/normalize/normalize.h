/* The job's tensors are [before, after, axis]. For the Frobenius norm they are one long row. */
#pragma once

#include "device/rows/choice.h"

enum { Y, X };
enum { DX, DY, SAVED_X }; /* of the backward pass */
enum { NORM, AXIS, EPS, NORMALIZE_OPTIONS };

static inline row_shape rows_of_x(const uw_job *job) { return (row_shape){&job->tensors[X], 1}; }
static inline row_shape rows_of_x_and_dy(const uw_job *job) { return (row_shape){&job->tensors[SAVED_X], 2}; }
