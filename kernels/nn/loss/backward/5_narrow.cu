// Few classes: a block takes many rows at once.
#include "../rows.cuh"
#include "device/rows/narrow.cuh"

LOSS_ROW_RUNG(loss_backward, BACKWARD_OUTPUTS, narrow, CROSS_ENTROPY_ALONE);
