// The kernel is shared with layernorm.
#include "rmsnorm.h"

#include "kernels/nn/layernorm/naive.cuh"

PLAIN_NORM_RUNG(rmsnorm, naive, "one thread per row, two passes");
