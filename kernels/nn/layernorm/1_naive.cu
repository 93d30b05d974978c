// The kernel is shared with rmsnorm.
#include "layernorm.h"

#include "naive.cuh"

PLAIN_NORM_RUNG(layernorm, naive, "one thread per row, three passes");
