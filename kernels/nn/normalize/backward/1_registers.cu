// x and dy stay in registers between the two sums and the gradient.
#include "device/rows/registers.cuh"
#include "formula.cuh"

ROW_RUNG(normalize_backward, registers);
