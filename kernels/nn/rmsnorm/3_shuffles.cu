// The kernel is shared with layernorm.
#include "rmsnorm.h"

#include "kernels/nn/layernorm/shuffles.cuh"

PLAIN_NORM_RUNG(rmsnorm, shuffles, "the tree runs in registers");
