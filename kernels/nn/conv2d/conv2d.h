/* The job's y and x are [N, H, W, C], and its weight is [K, R, S, C / groups], whatever their strides. */
#pragma once

#include "convolution.h"

enum { Y, X, WEIGHT, BIAS };

static inline convolution forward_of(const uw_job *job) { return uw_convolution_of(job, Y, X, WEIGHT, BIAS); }
