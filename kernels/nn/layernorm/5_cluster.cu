// A long row overflows one block's registers, so a cluster of blocks holds it.
#include "device/rows/cluster.cuh"
#include "formula.cuh"

ROW_RUNG(layernorm, cluster);
