// A row that fits nowhere on the chip is read twice.
#include "../rows.cuh"
#include "device/rows/split.cuh"

LOSS_ROW_RUNG(loss_backward, BACKWARD_OUTPUTS, split, ALL_ROW_LOSSES);
