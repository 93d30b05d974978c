#pragma once

#include "device/attention/inputs.h"

enum { DQ, DK, DV, DO, O, LSE, Q, K, V, MASK, BLOCK_MASK, OFFSETS };

/* From this magnitude on, an f32 lse holds too little of the log of its row's sum. */
enum { COARSE_LSE = 1 << 15 };

#define GRADIENT_LAYOUTS                                                                                     \
    { HEAD_ROWS, HEAD_ROWS, HEAD_ROWS, HEAD_ROWS, HEAD_ROWS, UW_DENSE, HEAD_ROWS, HEAD_ROWS, HEAD_ROWS }

/* A query that sees only FEW_KEYS keys may take its delta from its weights rather than from o. It does if
 * they add up to 1, and the two deltas agree, to within these fractions of 1 and of the sum of |dp|. Keys to
 * which a mask adds FAINT or less do not count: padding is often masked with -1e4 or the lowest float. */
enum { FEW_KEYS = 32, FAINT = -8192 };
#define WEIGHTS_AGREE 0x1p-12F
#define DELTAS_AGREE 0x1p-5F
