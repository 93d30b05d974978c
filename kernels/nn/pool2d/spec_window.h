/* The window, as the references of pool2d and its backward pass see it. A problem's shape is x's, and may
 * leave out N and C. */
#pragma once

#include "harness/spec.h"
#include "window.h"

static inline uw_tensor unpooled_tensor(const problem *p) {
    int64_t shape[4] = {1, 1, 1, 1};
    memcpy(shape + 4 - p->rank, p->shape, p->rank * sizeof *shape);
    return uw_dense(NULL, p->dtype, 4, shape);
}

static inline int64_t stride_along(const problem *p, int axis) {
    return (int64_t)p->options[(isnan(p->options[STRIDE_H + axis]) ? KERNEL_H : STRIDE_H) + axis];
}

/* The row (axis 0) or column (axis 1) under one tap of a window. It may be outside the image. */
static inline int64_t under_tap(const problem *p, int axis, int64_t window, int64_t tap) {
    return window * stride_along(p, axis) - (int64_t)p->options[PADDING_H + axis] +
           tap * (int64_t)p->options[DILATION_H + axis];
}

static inline bool is_inside(const problem *p, int axis, int64_t position, int64_t margin) {
    return position >= -margin && position < p->shape[p->rank - 2 + axis] + margin;
}

/* What the sum of the window at `index` is divided by. */
static inline double divisor_at(const problem *p, const int64_t *index) {
    if (p->options[DIVISOR_OVERRIDE] != 0) return p->options[DIVISOR_OVERRIDE];
    double counts[2] = {0};
    for (int axis = 0; axis < 2; axis++) {
        int64_t margin = (int64_t)(p->options[COUNT_INCLUDE_PAD] * p->options[PADDING_H + axis]);
        for (int64_t tap = 0; tap < (int64_t)p->options[KERNEL_H + axis]; tap++)
            counts[axis] += is_inside(p, axis, under_tap(p, axis, index[2 + axis], tap), margin);
    }
    return counts[0] * counts[1];
}

/* For writing cases. */
#define NHWC .views = "channels_last"
#define KERNEL(h, w) " kernel_h=" #h " kernel_w=" #w
#define STRIDE(h, w) " stride_h=" #h " stride_w=" #w
#define PADDING(h, w) " padding_h=" #h " padding_w=" #w
#define DILATION(h, w) " dilation_h=" #h " dilation_w=" #w
#define SQUARE(kernel, stride, padding)                                                                      \
    KERNEL(kernel, kernel) STRIDE(stride, stride) PADDING(padding, padding)

/* Where the maximum of the window at `index` is in `x`'s image, or -1 if the window misses the image. */
static inline int64_t place_of_maximum(const problem *p, int x, const int64_t *index, double *maximum) {
    int64_t place = -1;
    *maximum = -INFINITY;
    for (int64_t i = 0; i < (int64_t)p->options[KERNEL_H]; i++)
        for (int64_t j = 0; j < (int64_t)p->options[KERNEL_W]; j++) {
            int64_t at[] = {index[0], index[1], under_tap(p, 0, index[2], i), under_tap(p, 1, index[3], j)};
            if (!is_inside(p, 0, at[2], 0) || !is_inside(p, 1, at[3], 0)) continue;
            double value = value_at(&p->recipes[x], offset_of(p, x, at));
            if (place >= 0 && !(value > *maximum) && !isnan(value)) continue;
            *maximum = value;
            place = at[2] * p->shape[p->rank - 1] + at[3];
        }
    return place;
}
