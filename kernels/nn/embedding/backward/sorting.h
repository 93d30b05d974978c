#pragma once

#include "core/rung.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A job for the sort op, on the stream of `job`, with its rung chosen and no scratch yet. It sorts the vector
 * `keys` into `sorted`, and says in `origins` where each came from. */
uw_job uw_sorting_job(const uw_job *job, uw_tensor keys, void *sorted, int64_t *origins);

#ifdef __cplusplus
}
#endif
