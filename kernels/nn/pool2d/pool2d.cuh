// What the forward rungs share: the job, and how a window takes in one more tap.
#pragma once

#include "device/ptx/math.cuh"
#include "pool2d.h"
#include "window.cuh"

enum formula { MAXIMUM, ARGMAX, AVERAGE };

template <typename T> struct pooling : pool_shape {
    T *y;
    int64_t *indices;
    const T *x;
    formula take;
    int64_t outputs;
};

static inline formula formula_of(const uw_job *job) {
    return (int)job->options[MODE] == MODE_AVERAGE ? AVERAGE : job->tensors[INDICES].dtype ? ARGMAX : MAXIMUM;
}

template <typename T> static pooling<T> pooling_of(const uw_job *job) {
    return {pool_shape_of(job, &job->tensors[X]),
            data<T>(job, Y),
            data<int64_t>(job, INDICES),
            data<T>(job, X),
            formula_of(job),
            uw_count(&job->tensors[Y])};
}

#define FOR_FORMULA(take, kernel, ...)                                                                       \
    ((take) == MAXIMUM  ? kernel<MAXIMUM, __VA_ARGS__>                                                       \
     : (take) == ARGMAX ? kernel<ARGMAX, __VA_ARGS__>                                                        \
                        : kernel<AVERAGE, __VA_ARGS__>)

// The sum or the maximum so far, and where that maximum is.
template <typename Index> struct pooled {
    float value;
    Index place;
};

template <typename Index> DEVICE pooled<Index> before_any_tap(formula take, Index first_place) {
    return {take == AVERAGE ? 0 : -INFINITY, first_place};
}

// Taps come in row-major order. As in PyTorch, the first of equal maxima wins, but the last NaN.
template <typename Index>
DEVICE void take_tap(formula take, pooled<Index> &so_far, float value, Index place) {
    if (take == AVERAGE)
        so_far.value += value;
    else if (take == MAXIMUM)
        so_far.value = max_or_nan(so_far.value, value);
    else if (value > so_far.value || isnan(value))
        so_far = {value, place};
}

// With dilation a window can step over a small image altogether, and then its index is -1.
template <typename Index>
DEVICE int64_t first_place_of(const pool_shape &shape, taps_inside<Index> rows, taps_inside<Index> columns) {
    return rows.count && columns.count ? rows.first * shape.across.inputs + columns.first : -1;
}
