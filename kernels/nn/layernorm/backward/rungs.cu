// One kernel serves both rungs. For wide rows, a launch before it has summarised them.
#include "layernorm_backward.h"

#include "formula.cuh"

ROW_RUNG(layernorm_backward, persistent);
ROW_RUNG(layernorm_backward, wide);
