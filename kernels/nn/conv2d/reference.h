/* What the specs of both passes share. A case's shape is NxHxWxCxKxRxS: images, height, width, channels,
 * filters, and the filters' height and width. */
#pragma once

#include "convolution.h"
#include "harness/spec.h"

enum { IMAGES, HEIGHT, WIDTH, CHANNELS, FILTERS, TAPS_DOWN, TAPS_ACROSS };

/* `axis` is 0 for down, and 1 for across. */
static inline int64_t input_under(const problem *p, int axis, int64_t output, int64_t tap) {
    return output * (int64_t)p->options[STRIDE_H + axis] - (int64_t)p->options[PADDING_H + axis] +
           tap * (int64_t)p->options[DILATION_H + axis];
}

static inline int64_t outputs_along(const problem *p, int axis) {
    int64_t end = p->shape[HEIGHT + axis] + (int64_t)p->options[PADDING_H + axis];
    int64_t room = end - 1 - input_under(p, axis, 0, p->shape[TAPS_DOWN + axis] - 1);
    return room < 0 ? 0 : room / (int64_t)p->options[STRIDE_H + axis] + 1;
}

static inline int64_t per_group(const problem *p, int which) {
    return p->options[GROUPS] >= 1 ? p->shape[which] / (int64_t)p->options[GROUPS] : 0;
}

static inline void describe_layer(problem *p, int x, int weight) {
    const int64_t *s = p->shape;
    p->tensors[x] = uw_dense(NULL, p->dtype, 4, (int64_t[]){s[IMAGES], s[CHANNELS], s[HEIGHT], s[WIDTH]});
    p->tensors[weight] = uw_dense(
        NULL, p->dtype, 4, (int64_t[]){s[FILTERS], per_group(p, CHANNELS), s[TAPS_DOWN], s[TAPS_ACROSS]});
}

/* The first of the `other` kind, filters or channels, in the same group as this one of `own` kind. */
static inline int64_t first_in_group(const problem *p, int own, int64_t index, int other) {
    return index * (int64_t)p->options[GROUPS] / p->shape[own] * per_group(p, other);
}

/* An element of an input with four axes, or zero outside it. */
static inline double value_in(const problem *p, int tensor, int64_t i0, int64_t i1, int64_t y, int64_t x) {
    const uw_tensor *t = &p->tensors[tensor];
    if (y < 0 || y >= t->shape[2] || x < 0 || x >= t->shape[3]) return 0;
    const int64_t *s = t->strides;
    return value_at(&p->recipes[tensor], p->starts[tensor] + i0 * s[0] + i1 * s[1] + y * s[2] + x * s[3]);
}

typedef struct {
    double sum, squares, count;
} total;

static inline void add_term(total *t, double term) {
    *t = (total){t->sum + term, t->squares + term * term, t->count + 1};
}

/* Rounding errors add up like a random walk. Tensor cores truncate instead, so theirs can all lean one way.
 */
static inline expectation expect_total(const problem *p, total t) {
    double roundings = 4 + 3 * sqrt(t.count) + (p->dtype == UW_F32 ? 0 : 16 + t.count / 4);
    return (expectation){t.sum, F32_ROUNDING * roundings * (sqrt(t.squares) + fabs(t.sum))};
}

static inline double window_size(const problem *p) {
    return (double)(per_group(p, CHANNELS) * p->shape[TAPS_DOWN] * p->shape[TAPS_ACROSS]);
}

static inline double output_pixels(const problem *p) {
    return (double)(p->shape[IMAGES] * outputs_along(p, 0) * outputs_along(p, 1));
}

/* Of the forward pass, and of each of the backward pass's two products. */
static inline double flops_of(const problem *p) {
    return 2 * output_pixels(p) * (double)p->shape[FILTERS] * window_size(p);
}

#define NHWC .views = "channels_last"
#define SAME "padding_h=1 padding_w=1"
#define HALVED "stride_h=2 stride_w=2 "
