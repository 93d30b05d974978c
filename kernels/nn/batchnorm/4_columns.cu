// With the channels last, a chunk holds one element each of several channels, and no channel is complete
// before the whole tensor has been read. So this rung reads x twice, in whole rows.
#include "columns.cuh"
#include "forward.cuh"

RUNG(batchnorm_columns) = COLUMNS_RUNG;
