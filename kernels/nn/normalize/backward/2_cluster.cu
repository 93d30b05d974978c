// They stay in the registers of a cluster.
#include "device/rows/cluster.cuh"
#include "formula.cuh"

ROW_RUNG(normalize_backward, cluster);
