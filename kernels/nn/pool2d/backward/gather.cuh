// Windows overlap, so scattering dy would need atomics and its sums would not repeat. Instead each element of
// dx gathers from the windows over it.
#pragma once

#include "../window.cuh"
#include "pool2d_backward.h"

template <typename T> struct gathering : pool_shape {
    T *dx;
    const T *dy;
    const int64_t *indices; // absent for an average
    unsigned *bad_data;
};

template <typename T> static gathering<T> gathering_of(const uw_job *job) {
    return {pool_shape_of(job, &job->tensors[DX]), data<T>(job, DX), data<T>(job, DY),
            data<int64_t>(job, INDICES), job->bad_data};
}

template <typename Index> DEVICE bool is_a_tap(const uw_slide &axis, Index from_start) {
    return from_start >= 0 && from_start < (Index)span_of(axis) &&
           (axis.dilation == 1 || from_start % axis.dilation == 0);
}

// -1 stands for a window that misses the image.
DEVICE bool is_bad_index(int64_t index, uint64_t pixels) { return (uint64_t)index + 1 > pixels; }
