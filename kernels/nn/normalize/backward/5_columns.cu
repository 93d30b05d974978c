// The axis is an outer one.
#include "device/rows/columns.cuh"
#include "formula.cuh"

ROW_RUNG(normalize_backward, columns);
