/* What the references of batchnorm and its backward pass share. */
#pragma once

#include "harness/spec.h"

#define NHWC .views = "channels_last"

static inline int64_t values_per_channel(const problem *p) {
    int64_t count = p->shape[0];
    for (int axis = 2; axis < p->rank; axis++) count *= p->shape[axis];
    return count;
}

/* Gives input `t` a value for each channel, within `spread` of `centre`. */
static inline void describe_vector(problem *p, int t, uw_dtype dtype, float centre, float spread) {
    p->tensors[t] = uw_vector(NULL, dtype, p->shape[1]);
    p->recipes[t].centre = centre;
    p->recipes[t].spread = spread;
}

static inline double value_of_channel(const problem *p, int t, int64_t channel, double if_absent) {
    return p->tensors[t].dtype == UW_NO_DTYPE ? if_absent : input_value(p, t, channel);
}

/* A channel is lines along its longest axis, or along N. */
static inline int line_axis(const problem *p) {
    int longest = 0;
    for (int axis = 2; axis < p->rank; axis++)
        if (p->shape[axis] > p->shape[longest]) longest = axis;
    return longest;
}

static inline int64_t lines_per_channel(const problem *p) {
    return values_per_channel(p) ? values_per_channel(p) / p->shape[line_axis(p)] : 0;
}

static inline line line_of_channel(const problem *p, int t, int64_t channel, int64_t number) {
    uw_tensor starts = p->tensors[t];
    int64_t index[UW_MAX_RANK];
    starts.shape[1] = starts.shape[line_axis(p)] = 1;
    index_of(&starts, number, index);
    index[1] = channel;
    return line_through(p, t, index, line_axis(p));
}
