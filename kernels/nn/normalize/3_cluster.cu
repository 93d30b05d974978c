// A row too long for one block is kept by a cluster.
#include "device/rows/cluster.cuh"
#include "formula.cuh"

ROW_RUNG(normalize, cluster);
