/* What pool2d and its backward pass share. A job's tensors are [images, height, width, depth]: NCHW is N * C
 * images of depth 1, and NHWC is N images of depth C. */
#pragma once

#include "core/images.h"

enum {
    KERNEL_H = UW_WINDOW_OPTIONS,
    KERNEL_W,
    MODE,
    CEIL_MODE,
    COUNT_INCLUDE_PAD,
    DIVISOR_OVERRIDE,
    POOL_OPTIONS
};
enum { MODE_MAX, MODE_AVERAGE };

static inline uw_window pool_window(int64_t height, int64_t width, const double *options) {
    return uw_window_of(height, width, (int64_t)options[KERNEL_H], (int64_t)options[KERNEL_W], options,
                        options[CEIL_MODE] != 0);
}
