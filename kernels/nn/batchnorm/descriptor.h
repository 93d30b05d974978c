/* The parts of the descriptor that the backward pass has too. */
#pragma once

#include "core/images.h"
#include "core/op.h"

#include <inttypes.h>

static inline uw_status check_batch(const uw_tensor *x) {
    return x->rank >= 2 ? UW_OK : uw_invalid("x has shape %s; expected [N, C, ...]", uw_shape_words(x).text);
}

/* A tensor that is absent, or has a value for each channel of `x`. */
static inline uw_status check_parameter(const char *name, const uw_tensor *parameter, const uw_tensor *x) {
    if (parameter->dtype == UW_NO_DTYPE) return UW_OK;
    if (parameter->dtype != UW_F32 && parameter->dtype != x->dtype)
        return uw_invalid("%s is %s; expected %s", name, uw_dtype_name(parameter->dtype),
                          uw_dtype_words(1U << UW_F32 | 1U << x->dtype).text);
    if (parameter->rank == 1 && parameter->shape[0] == x->shape[1]) return UW_OK;
    return uw_invalid("%s has shape %s; expected [%" PRId64 "], since x has shape %s", name,
                      uw_shape_words(parameter).text, x->shape[1], uw_shape_words(x).text);
}

/* Folds the tensors of x's shape to [outer, C, inner], in x's memory order. NCHW is [N, C, H * W], and NHWC
 * is [N * H * W, C, 1]. */
static inline void arrange_channels(uw_job *job, uw_tensor *views, int count, int x) {
    bool channels_last = uw_is_channels_last(&views[x]);
    int rank = views[x].rank, outer_axes = channels_last ? rank - 1 : 1;
    for (int t = 0; t < count; t++) {
        job->tensors[t] = views[t];
        if (views[t].rank != rank) continue;
        if (channels_last) views[t] = uw_with_channels_last(views[t]);
        job->tensors[t] = uw_fold(&views[t], 3, (int[]){outer_axes, 1, rank - 1 - outer_axes});
    }
}

/* Short runs of a channel are mostly head and tail, so they are better taken as columns. But that takes
 * several kernels, whose starts outlast a tiny job. */
static inline const uw_rung *choose_by_runs(const uw_job *job, const uw_tensor *x, const uw_rung *split,
                                            const uw_rung *on_chip, const uw_rung *columns) {
    enum { SHORT_RUN_BYTES = 256, TINY = 1 << 16 };
    bool is_tiny = uw_count(x) <= TINY && x->shape[1] <= 2 * (int64_t)job->gpu.sms;
    if (x->shape[2] * (int64_t)uw_dtype_size(x->dtype) < SHORT_RUN_BYTES && !is_tiny) return columns;
    return uw_applies(on_chip, job) ? on_chip : split;
}
