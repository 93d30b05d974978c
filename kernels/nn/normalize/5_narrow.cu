// Short rows of odd length, such as vectors of three, move many at a time.
#include "device/rows/narrow.cuh"
#include "formula.cuh"

ROW_RUNG(normalize, narrow);
