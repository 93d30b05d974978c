/* Tensor maps for images and filters: four axes, of which the last is contiguous and the others have aligned
 * strides. A box's rows are 128 swizzled bytes. Failures are reported as for uw_tensor_map. */
#pragma once

#include "core/rung.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `box` has a length for each axis but the last. */
CUtensorMap uw_box_map(const uw_job *job, const uw_tensor *tensor, const int *box);

/* As uw_box_map for f32, but TMA rounds each value that it loads to the nearest tf32. */
CUtensorMap uw_tf32_map(const uw_job *job, const uw_tensor *tensor, const int *box);

/* Where the corners of a sliding window lie along one axis of an image. */
typedef struct {
    int64_t first, count, stride;
} uw_corners;

/* A map in "im2col" mode, of [N, H, W, C]. A box is one tap of `pixels` consecutive windows, and runs on from
 * row to row and from image to image. */
CUtensorMap uw_patch_map(const uw_job *job, const uw_tensor *images, uw_corners down, uw_corners across,
                         int pixels);

/* Whether such a map can describe an axis of this length, with taps up to `reach` beyond the corner. */
bool uw_patch_map_fits(uw_corners corners, int64_t length, int64_t reach);

#ifdef __cplusplus
}
#endif
