// What the formulas need beside their elements.
#pragma once

#include "device/indices.cuh"
#include "device/ptx/math.cuh"
#include "device/rung.cuh"
#include "loss.h"

struct settings {
    uw_loss_kind kind;
    float margin, delta, eps, smoothing;
    bool log_target;
    float per_loss;     // what the reduction multiplies each loss by, if none is ignored
    index_array labels; // a class for each row, or cosine's 1 and -1
    int64_t ignored, classes;
    float per_class; // the part of a smoothed target that every class gets
    unsigned *bad_data;
};

// `inputs` points at the job's x.
static inline settings settings_of(const uw_job *job, const uw_tensor *inputs) {
    const double *options = job->options;
    int64_t length = inputs[X].shape[inputs[X].rank - 1];
    return {(uw_loss_kind)options[KIND],
            (float)options[MARGIN],
            (float)options[DELTA],
            (float)options[EPS],
            (float)options[LABEL_SMOOTHING],
            options[LOG_TARGET] != 0,
            (float)(1 / options[DIVISOR]),
            index_array_of(&inputs[LABELS]),
            (int64_t)options[IGNORE_INDEX],
            length,
            (float)(options[LABEL_SMOOTHING] / length),
            job->bad_data};
}

static inline bool is_reduced(const uw_job *job) { return (int)job->options[REDUCTION] != UW_LOSS_NONE; }

DEVICE int64_t label_of(const settings &s, int64_t row) {
    return s.labels.data ? index_at(s.labels, row) : 0;
}

DEVICE float at_least_zero(float value) { return max_or_nan(value, 0); }
