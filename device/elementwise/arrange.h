/* The host's half of the elementwise engine: any tensors of one shape become [rows, length]. */
#pragma once

#include "core/rung.h"

#include <stdlib.h>

/* For an op's `infer`: a dense output whose axes lie in memory as those of `input` do, so that a transposed
 * or channels-last input stays one run. An input that repeats gives row-major order. */
static inline uw_tensor uw_in_same_order(const uw_tensor *input) {
    uw_tensor output = uw_dense(NULL, input->dtype, input->rank, input->shape);
    for (int i = 0; i < input->rank; i++)
        if (input->strides[i] == 0 || input->shape[i] == 0) return output;
    for (int i = 0; i < input->rank; i++) {
        output.strides[i] = 1;
        for (int j = 0; j < input->rank; j++) {
            int64_t mine = llabs(input->strides[i]), other = llabs(input->strides[j]);
            if (other < mine || (other == mine && j > i)) output.strides[i] *= input->shape[j];
        }
    }
    return output;
}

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
