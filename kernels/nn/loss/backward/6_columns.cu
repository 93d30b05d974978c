// The classes are an outer axis.
#include "../rows.cuh"
#include "device/rows/columns.cuh"

LOSS_ROW_RUNG(loss_backward, BACKWARD_OUTPUTS, columns, CROSS_ENTROPY_ALONE);
