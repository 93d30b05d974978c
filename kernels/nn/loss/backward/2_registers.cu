// The row stays in registers between its sums and its gradient.
#include "../rows.cuh"
#include "device/rows/registers.cuh"

LOSS_ROW_RUNG(loss_backward, BACKWARD_OUTPUTS, registers, ALL_ROW_LOSSES);
