// Single elements of a convolution's tensors, for the rungs that are written to be read.
#pragma once

#include "convolution.h"
#include "device/rung.cuh"

template <typename T>
DEVICE T &element(const uw_tensor &of, int64_t i0, int64_t i1, int64_t i2, int64_t i3, int64_t i4) {
    const int64_t *s = of.strides;
    return ((T *)of.data)[i0 * s[0] + i1 * s[1] + i2 * s[2] + i3 * s[3] + i4 * s[4]];
}

// Takes the last digit off a number whose digits have different bases.
DEVICE int64_t take_digit(int64_t &number, int64_t base) {
    int64_t digit = number % base;
    number /= base;
    return digit;
}

// The input under a tap of an output pixel's window. The padding is zeros.
template <typename T>
DEVICE T under_tap(const convolution &c, int64_t image, int64_t row, int64_t column, int64_t group,
                   int64_t tap_row, int64_t tap_column, int64_t channel) {
    int64_t y = row * c.down.stride - c.down.padding + tap_row * c.down.dilation;
    int64_t x = column * c.across.stride - c.across.padding + tap_column * c.across.dilation;
    if (y < 0 || y >= c.in.shape[ROW] || x < 0 || x >= c.in.shape[COLUMN]) return T(0.0f);
    return element<T>(c.in, image, y, x, group, channel);
}

template <typename T> DEVICE float bias_of(const uw_tensor &bias, int64_t group, int64_t filter) {
    if (!bias.data) return 0;
    return ((const T *)bias.data)[group * bias.strides[BANK] + filter * bias.strides[FILTER]];
}

// A kernel template's instance for the job's dtype.
#define FOR_HALF(job, kernel, ...)                                                                           \
    (job->dtype == UW_F16 ? kernel<f16, __VA_ARGS__> : kernel<bf16, __VA_ARGS__>)
#define FOR_FLOAT(job, kernel)                                                                               \
    (job->dtype == UW_F32 ? kernel<float> : job->dtype == UW_F16 ? kernel<f16> : kernel<bf16>)
