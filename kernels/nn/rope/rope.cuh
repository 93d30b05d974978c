#pragma once

#include "device/indices.cuh"
#include "device/rotary.cuh"
#include "device/rung.cuh"
#include "rope.h"

static inline uw_rope_options options_of(const uw_job *job) {
    const double *o = job->options;
    return {(uw_rope_pairing)o[PAIRING],
            (uw_rope_scaling)o[SCALING],
            o[BASE],
            2 * pairs_of(job),
            o[FACTOR],
            o[LOW_FREQ_FACTOR],
            o[HIGH_FREQ_FACTOR],
            o[ORIGINAL_LENGTH]};
}

// The values after the first rotary_dim of each head pass through.
static inline void copy_what_does_not_turn(const uw_job *job) {
    uw_tensor rest[] = {job->tensors[Y], job->tensors[X]};
    int64_t turning = 2 * pairs_of(job);
    if (rest[Y].data == rest[X].data || turning == rest[X].shape[VALUE]) return;
    for (uw_tensor &view : rest) {
        view.shape[VALUE] -= turning;
        view.data = (char *)view.data + turning * view.strides[VALUE] * (int64_t)uw_dtype_size(view.dtype);
    }
    uw_copy(job, &rest[Y], &rest[X]);
}
