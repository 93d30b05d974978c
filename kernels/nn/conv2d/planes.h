/* The sizes of the rungs that keep a whole image in shared memory: see 09_planes.cu. */
#pragma once

#include "convolution.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { PLANES_SHARED_BYTES = 48 * 1024, PLANES_THREADS = 256 };
enum { STRIP_WIDTH = 4 }; /* neighbouring outputs of a row, which share most of their inputs */

static inline int64_t uw_strips_across(const convolution *c) {
    return (c->out.shape[COLUMN] + STRIP_WIDTH - 1) / STRIP_WIDTH;
}

/* The zeros to the left of a row are also those to the right of the row before, and the same goes for the
 * rows above a plane. */
static inline int64_t uw_rows_of_planes(const convolution *c) { return c->in.shape[ROW] + c->down.padding; }

/* An odd number of strips puts the rows in different banks, for threads that read down a column. */
static inline int64_t uw_pitch_of_planes(const convolution *c, bool odd) {
    return ((c->in.shape[COLUMN] + c->across.padding + STRIP_WIDTH - 1) / STRIP_WIDTH | odd) * STRIP_WIDTH;
}

/* Four, unless three leaves fewer unused. */
static inline int uw_filters_per_thread(const convolution *c) {
    int64_t filters = c->out.shape[CHANNEL];
    return (filters + 2) / 3 * 3 < (filters + 3) / 4 * 4 ? 3 : 4;
}

static inline int64_t uw_filter_sets(const convolution *c) {
    return (c->out.shape[CHANNEL] + uw_filters_per_thread(c) - 1) / uw_filters_per_thread(c);
}

/* A set has a float4 for each tap, whether it has three filters or four. An odd number of them puts two sets
 * in different banks. */
static inline int64_t uw_taps_of_set(const convolution *c) { return depth_of(c) | 1; }

/* The floats of shared memory for a padded image, for the weights, and for an image of `c->out`. */
int64_t uw_floats_of_planes(const convolution *c, bool odd_pitch);
int64_t uw_floats_of_filters(const convolution *c);
int64_t uw_floats_of_outputs(const convolution *c);

const char *uw_objection_to_planes(const convolution *c);
const char *uw_objection_to_weights_by_planes(const convolution *c);

/* For `choose`. */
bool uw_suits_planes(const uw_gpu *gpu, const convolution *c);

extern const method uw_by_planes;

#ifdef __cplusplus
}
#endif
