/* The host's half of the elementwise engine: any tensors of one shape become [rows, length]. */
#pragma once

#include "core/rung.h"

/* For an op's `arrange`. Bit t of `which` says that views[t] takes part, unless it is absent; broadcast those
 * views first. The others go to the job as they are. Dense tensors become a single row. */
static inline void uw_arrange_elementwise(uw_job *job, uw_tensor *views, int count, unsigned which) {
    uw_tensor merged[UW_MAX_TENSORS];
    int sources[UW_MAX_TENSORS], taking_part = 0;
    for (int t = 0; t < count; t++) {
        job->tensors[t] = views[t];
        if (!(which >> t & 1) || views[t].dtype == UW_NO_DTYPE) continue;
        merged[taking_part] = views[t];
        sources[taking_part++] = t;
    }
    if (taking_part > 0) uw_merge_axes(merged, taking_part);
    for (int i = 0; i < taking_part; i++) {
        views[sources[i]] = merged[i];
        job->tensors[sources[i]] = uw_fold(&merged[i], 2, (int[]){merged[i].rank - 1, 1});
    }
}
