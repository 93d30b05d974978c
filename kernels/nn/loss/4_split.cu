// A few long rows would leave most SMs idle. Many blocks share each, and the last to finish merges them.
#include "device/rows/split.cuh"
#include "rows.cuh"

LOSS_ROW_RUNG(loss, FORWARD_OUTPUTS, split, ALL_ROW_LOSSES);
