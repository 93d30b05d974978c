// The kernel is shared with layernorm.
#include "rmsnorm.h"

#include "kernels/nn/layernorm/shared.cuh"

PLAIN_NORM_RUNG(rmsnorm, shared, "a block per row, with a tree in shared memory");
