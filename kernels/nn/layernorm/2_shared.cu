// The kernel is shared with rmsnorm.
#include "layernorm.h"

#include "shared.cuh"

PLAIN_NORM_RUNG(layernorm, shared, "a block per row, with trees in shared memory");
