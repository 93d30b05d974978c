// A loss writes no row, so a long one need not be kept. Blocks stream it a tile at a time.
#include "device/rows/split.cuh"
#include "rows.cuh"

LOSS_ROW_RUNG(loss, FORWARD_OUTPUTS, split, ALL_ROW_LOSSES);
