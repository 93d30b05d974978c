// One kernel serves both rungs. For wide rows, a launch before it has summarised them.
#include "rmsnorm_backward.h"

#include "kernels/nn/layernorm/backward/formula.cuh"

ROW_RUNG(rmsnorm_backward, persistent);
ROW_RUNG(rmsnorm_backward, wide);
