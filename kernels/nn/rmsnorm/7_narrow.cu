// Short rows of odd length travel together, through shared memory.
#include "device/rows/narrow.cuh"
#include "formula.cuh"

ROW_RUNG(rmsnorm, narrow);
