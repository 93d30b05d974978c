// Short rows of odd length move many at a time.
#include "device/rows/narrow.cuh"
#include "formula.cuh"

ROW_RUNG(normalize_backward, narrow);
