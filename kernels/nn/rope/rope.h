/* The job's y and x are [batch, tokens, heads, head_dim], and its positions, if any, are [batch, tokens]. The
 * backward pass is the same job in the other direction, on the same rungs. */
#pragma once

#include "core/rung.h"

#include <math.h>

enum { Y, X, POSITIONS };
enum {
    PAIRING,
    BASE,
    ROTARY_DIM,
    SCALING,
    FACTOR,
    LOW_FREQ_FACTOR,
    HIGH_FREQ_FACTOR,
    ORIGINAL_LENGTH,
    ROPE_OPTIONS
};
enum { DIRECTION = ROPE_OPTIONS }; /* not the caller's: `arrange` sets it to 1 or -1 */
enum { BATCH, TOKEN, HEAD, VALUE };

static inline int64_t pairs_of(const uw_job *job) {
    int64_t turning = (int64_t)job->options[ROTARY_DIM];
    return (turning ? turning : job->tensors[X].shape[VALUE]) / 2;
}
