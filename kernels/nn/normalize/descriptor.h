/* The part of the descriptor that normalize and normalize_backward share. */
#pragma once

#include "core/op.h"
#include "normalize.h"

static const char *const norms[] = {"l1", "l2", "frobenius", NULL};

#define NORMALIZE_OPTION_TABLE                                                                               \
    {                                                                                                        \
        [NORM] = {"norm", "l1 or l2 along the axis, or frobenius over the whole tensor", UW_OPTION_CHOICE,   \
                  UW_NORM_L2, norms},                                                                        \
        [AXIS] = {"axis", "the axis of l1 and l2", UW_OPTION_INTEGER, 1},                                    \
        [EPS] = {"eps", "the least that x is divided by", UW_OPTION_REAL, 1e-12},                            \
    }

static inline uw_status check_options(const uw_tensor *x, const double *options) {
    if (!(options[EPS] >= 0)) return uw_invalid("eps is %g; expected at least 0", options[EPS]);
    return options[NORM] == UW_NORM_FROBENIUS ? UW_OK : uw_check_axis(options[AXIS], "x", x);
}

static inline void arrange_all(uw_job *job, uw_tensor *views, int count) {
    bool whole = job->options[NORM] == UW_NORM_FROBENIUS;
    if (whole) uw_merge_axes(views, count); /* any order will do, so take memory's */
    for (int t = 0; t < count; t++)
        job->tensors[t] = whole ? uw_fold(&views[t], 3, (int[]){0, 0, views[t].rank})
                                : uw_fold_around(&views[t], uw_axis(job->options[AXIS], &views[t]));
}
