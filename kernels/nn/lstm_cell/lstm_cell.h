/* The job's tensors are [rows, hidden] or [rows, 4 * hidden]. The bias is one row, repeated with a pitch of
 * 0. */
#pragma once

#include "gates.h"

enum { H, NEXT_C, SUMMED, GATES, C, HIDDEN_GATES, BIAS };
