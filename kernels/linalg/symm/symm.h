/* The job's d and b are [M, N], and a is [M, M]. */
#pragma once

#include "kernels/linalg/gemm/gemm.h"

enum { UPPER };
