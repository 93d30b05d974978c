// With ten classes a row is not even two chunks, so a block takes many rows at once.
#include "device/rows/narrow.cuh"
#include "rows.cuh"

LOSS_ROW_RUNG(loss, FORWARD_OUTPUTS, narrow, CROSS_ENTROPY_ALONE);
