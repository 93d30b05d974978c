// A loss of a whole row is a formula on the row engine. A group of threads loads its row in one go.
#include "device/rows/registers.cuh"
#include "rows.cuh"

LOSS_ROW_RUNG(loss, FORWARD_OUTPUTS, registers, ALL_ROW_LOSSES);
