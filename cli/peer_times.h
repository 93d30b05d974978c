/* Loads an op's modules of peers, and times them. */
#pragma once

#include "cli/fields.h"
#include "harness/timing.h"

/* Times the op's peers on a trial: [{"name", "us"}], with "problem" in place of "us" where there is no time.
 */
json_t *time_peers(stopwatch *w, cudaStream_t stream);

static inline double time_of(json_t *result) { return real_field(result, "us"); }

/* NULL if none has a time. */
json_t *fastest_of(json_t *peers);
