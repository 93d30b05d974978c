// In a segmentation network the classes are an outer axis, and neighbouring threads take neighbouring pixels.
#include "device/rows/columns.cuh"
#include "rows.cuh"

LOSS_ROW_RUNG(loss, FORWARD_OUTPUTS, columns, CROSS_ENTROPY_ALONE);
