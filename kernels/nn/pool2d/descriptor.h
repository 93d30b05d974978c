/* The parts of the descriptor that the backward pass has too. */
#pragma once

#include "core/op.h"
#include "window.h"

#include <math.h>

static const char *const pool_modes[] = {[MODE_MAX] = "max", [MODE_AVERAGE] = "avg", NULL};

#define POOL_OPTION_INFO                                                                                     \
    {                                                                                                        \
        [STRIDE_H] = {"stride_h", "rows between windows; kernel_h if not set", UW_OPTION_INTEGER, NAN},      \
        [STRIDE_W] = {"stride_w", "columns between windows; kernel_w if not set", UW_OPTION_INTEGER, NAN},   \
        [PADDING_H] = {"padding_h", "rows above and below, up to kernel_h / 2", UW_OPTION_INTEGER, 0},       \
        [PADDING_W] = {"padding_w", "columns on each side, up to kernel_w / 2", UW_OPTION_INTEGER, 0},       \
        [DILATION_H] = {"dilation_h", "rows between taps", UW_OPTION_INTEGER, 1},                            \
        [DILATION_W] = {"dilation_w", "columns between taps", UW_OPTION_INTEGER, 1},                         \
        [KERNEL_H] = {"kernel_h", "taps down the window", UW_OPTION_INTEGER, 2},                             \
        [KERNEL_W] = {"kernel_w", "taps across the window", UW_OPTION_INTEGER, 2},                           \
        [MODE] = {"mode", "what to take of each window", UW_OPTION_CHOICE, MODE_MAX, pool_modes},            \
        [CEIL_MODE] = {"ceil_mode", "keep a last window that hangs over the padding", UW_OPTION_FLAG, 0},    \
        [COUNT_INCLUDE_PAD] = {"count_include_pad", "avg counts the padding as zeros", UW_OPTION_FLAG, 1},   \
        [DIVISOR_OVERRIDE] = {"divisor_override", "if not 0, what avg divides by", UW_OPTION_INTEGER, 0},    \
    }

/* Checks the window against `x`, and describes the pooled tensor. */
static inline uw_status infer_pooled(const uw_tensor *x, const double *options, uw_tensor *pooled) {
    UW_TRY(uw_check_window(x, (int64_t)options[KERNEL_H], (int64_t)options[KERNEL_W], options,
                           options[CEIL_MODE] != 0));
    if (x->shape[2] == 0 || x->shape[3] == 0)
        return uw_invalid("x has shape %s; expected images with at least one pixel", uw_shape_words(x).text);
    for (int axis = 0; axis < 2; axis++)
        if (2 * options[PADDING_H + axis] > options[KERNEL_H + axis])
            return uw_invalid("padding_%c is %.0f; expected at most half of the kernel's %.0f", "hw"[axis],
                              options[PADDING_H + axis], options[KERNEL_H + axis]);
    uw_window window = pool_window(x->shape[2], x->shape[3], options);
    *pooled =
        uw_images_like(x, (int64_t[]){x->shape[0], x->shape[1], window.down.outputs, window.across.outputs});
    return UW_OK;
}

/* Folds the first `count` views in the memory order of `views[leader]`. */
static inline void arrange_images(uw_job *job, uw_tensor *views, int count, int leader) {
    bool channels_last = uw_is_channels_last(&views[leader]);
    for (int t = 0; t < count; t++) {
        job->tensors[t] = views[t];
        if (views[t].dtype == UW_NO_DTYPE) continue;
        if (channels_last)
            job->tensors[t] = views[t] = uw_with_channels_last(views[t]);
        else
            job->tensors[t] = uw_fold(&views[t], 4, (int[]){2, 1, 1, 0});
    }
}

static inline uw_status call_pool(uw_context *ctx, const uw_op *op, const uw_tensor *tensors, int mode,
                                  uw_pool_window window) {
    double options[POOL_OPTIONS] = {[MODE] = mode,
                                    [CEIL_MODE] = window.ceil_mode,
                                    [COUNT_INCLUDE_PAD] = !window.exclude_padding,
                                    [DIVISOR_OVERRIDE] = window.divisor};
    for (int axis = 0; axis < 2; axis++) {
        options[KERNEL_H + axis] = window.kernel[axis];
        options[STRIDE_H + axis] = window.stride[axis] ? window.stride[axis] : window.kernel[axis];
        options[PADDING_H + axis] = window.padding[axis];
        options[DILATION_H + axis] = window.dilation[axis] ? window.dilation[axis] : 1;
    }
    return uw_call(ctx, op, tensors, options);
}
