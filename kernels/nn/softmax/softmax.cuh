// A row's softmax needs two numbers: its maximum, which is subtracted so that exp cannot overflow, and the
// sum of the exponentials.
#pragma once

#include "device/reduce.cuh"
#include "device/rows/exp_sum.cuh"
#include "device/rung.cuh"
#include "softmax.h"

template <typename T> struct softmax_rows {
    T *y;
    const T *x;
    int64_t count, length, y_pitch, x_pitch;
    bool log;
};

template <typename T> static softmax_rows<T> rows_of(const uw_job *job) {
    uw_rows x = uw_rows_of(&job->tensors[X]), y = uw_rows_of(&job->tensors[Y]);
    return {data<T>(job, Y), data<T>(job, X), x.count, x.length, y.pitch, x.pitch, job->options[LOG] != 0};
}

static inline const char *takes_no_mask(const uw_job *job) {
    return is_fused(job) ? "it takes no scale or mask" : nullptr;
}

// What the output needs of a finished summary: 1 / sum, or its logarithm. Either form then ends in the same
// multiply-add.
struct normaliser {
    float max, times, plus;
};

DEVICE normaliser normaliser_of(exp_sum row, bool log) {
    return {row.max, log ? 1 : 1 / row.sum, log ? -logf(row.sum) : 0};
}

DEVICE float normalise(float x, normaliser by, bool log) {
    return fmaf(log ? x - by.max : exp_below(x, by.max), by.times, by.plus);
}
