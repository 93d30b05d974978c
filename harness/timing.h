/* Times contenders on a trial, and checks what was timed. */
#pragma once

#include "harness/trial.h"

/* The trial's tensors and enough copies that, taken in turn, none is still in L2 when its turn comes again.
 */
typedef struct {
    trial *trial;
    tensor_set *sets;
    int set_count;
    bool is_brief; /* for sweeps: a few short replays, with no rest before them */
} stopwatch;

stopwatch open_stopwatch(trial *t);
stopwatch open_quick_stopwatch(trial *t); /* brief, with at most 16 sets, which hold the same inputs */
void close_stopwatch(stopwatch *w);

/* How long the GPU idles before a contender is timed, here or from Python. */
double rest_seconds(const problem *p);

/* Microseconds per call: the median of several replays of one graph of calls. A slow contender is timed once.
 */
verdict time_contender(stopwatch *w, contender c, double *microseconds);

/* One call from an empty L2 until every stream is idle, for code that may not be captured or trusted. The
 * time includes the launch and the wait, so compare it only with others taken this way. */
verdict time_cold_call(trial *t, contender c, double *microseconds);

/* Whether `count` such times are too few for a median. A slow contender is timed once. */
enum { COLD_CALLS = 5 };
bool wants_another_cold_call(const double *microseconds, int count);

/* Sorts the values. */
double median_of(double *values, int count);
