// The kernel is shared with rmsnorm.
#include "layernorm.h"

#include "shuffles.cuh"

PLAIN_NORM_RUNG(layernorm, shuffles, "the trees run in registers");
