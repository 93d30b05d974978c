/* The job's d, a and b are gemm's: [M, N], [M, K] and [K, N]. */
#pragma once

#include "kernels/linalg/gemm/gemm.h"

enum { A_PART, B_PART };
