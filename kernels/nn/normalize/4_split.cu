// A longer row, such as the whole tensor of a Frobenius norm, is shared by many blocks and read twice.
#include "device/rows/split.cuh"
#include "formula.cuh"

ROW_RUNG(normalize, split);
