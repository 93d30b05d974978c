// They fit nowhere on the chip, and are read twice.
#include "device/rows/split.cuh"
#include "formula.cuh"

ROW_RUNG(normalize_backward, split);
