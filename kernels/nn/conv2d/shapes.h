/* What the descriptors of both passes have in common. */
#pragma once

#include "convolution.h"
#include "core/op.h"

#define CONV2D_OPTION_LIST                                                                                   \
    {                                                                                                        \
        [STRIDE_H] = {"stride_h", "rows from one window to the next", UW_OPTION_INTEGER, 1},                 \
        [STRIDE_W] = {"stride_w", "columns from one window to the next", UW_OPTION_INTEGER, 1},              \
        [PADDING_H] = {"padding_h", "rows of zeros above and below", UW_OPTION_INTEGER, 0},                  \
        [PADDING_W] = {"padding_w", "columns of zeros left and right", UW_OPTION_INTEGER, 0},                \
        [DILATION_H] = {"dilation_h", "rows from one tap to the next", UW_OPTION_INTEGER, 1},                \
        [DILATION_W] = {"dilation_w", "columns from one tap to the next", UW_OPTION_INTEGER, 1},             \
        [GROUPS] = {"groups", "each filter reads one of this many runs of channels", UW_OPTION_INTEGER, 1},  \
    }

/* A pair in the public functions is {height, width}. */
#define CONV2D_OPTIONS_OF(o)                                                                                 \
    { o.stride[0], o.stride[1], o.padding[0], o.padding[1], o.dilation[0], o.dilation[1], o.groups }

/* Checks x, weight and the options against each other, and describes y. */
uw_status uw_conv2d_output(const uw_tensor *x, const uw_tensor *weight, const double *options, uw_tensor *y);

/* The `arrange` of both passes: the channels of each tensor with four axes go last. */
void uw_conv2d_arrange(uw_job *job, uw_tensor *views, int count);
