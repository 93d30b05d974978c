/* Winograd's method, for 3x3 filters in f32: see 10_winograd.cu. */
#pragma once

#include "convolution.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A block's rows and columns, and how many terms it adds to each sum in a step. */
enum { WINOGRAD_FILTERS = 64, WINOGRAD_COLUMNS = 32, WINOGRAD_STEP = 8, WINOGRAD_SHARED_BYTES = 144 * 1024 };

/* Of 2x2 outputs each. */
int64_t uw_winograd_tiles(const convolution *c);

/* The blocks of one launch, and the steps of each. */
typedef struct {
    int64_t down, across, parts, blocks, steps;
} winograd_grid;

winograd_grid uw_winograd_for_outputs(const convolution *c);
winograd_grid uw_winograd_for_weights(const uw_gpu *gpu, const convolution *c);

const char *uw_objection_to_winograd(const convolution *c);
const char *uw_objection_to_weights_by_winograd(const convolution *c);

/* Whether that launch is faster than the implicit GEMM. */
bool uw_suits_winograd(const uw_gpu *gpu, const convolution *c, winograd_grid grid);

#ifdef __cplusplus
}
#endif
