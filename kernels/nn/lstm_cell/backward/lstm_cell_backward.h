/* The job's tensors are [rows, hidden] or [rows, 4 * hidden]. */
#pragma once

#include "../gates.h"

enum { DGATES, DC, GATES, C, DH, DNEXT_C };
