/* What gemm_fp8 and grouped_gemm share on the host. A plain product is one group, and has no sizes.
 *
 * The job's d is [rows, N], a is [rows, K] and b is [groups * N, K]. scale_a is [rows or 1, blocks of K or
 * 1], and scale_b has an axis for the groups in front of its two. */
#pragma once

#include "core/rung.h"

enum { D, A, B, SCALE_A, SCALE_B, SIZES };
enum { CAPACITY }; /* not the caller's: the rows between masked groups, or 0 for contiguous ones */
enum { SCALE_BLOCK = 128 };

#ifndef __cplusplus
uw_status uw_check_scales(const uw_op *op, const uw_tensor *tensors);
void uw_arrange_product(uw_job *job, uw_tensor *views);

/* Of a ladder with a simple rung, a narrow one and a wide one, and a `square` one unless that is NULL. */
const uw_rung *uw_choose_product(const uw_job *job, const uw_rung *const *rungs, const uw_rung *square);
#endif
