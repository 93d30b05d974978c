// A row that no cluster can hold is read twice, by many blocks.
#include "device/rows/split.cuh"
#include "formula.cuh"

ROW_RUNG(layernorm, split);
