// For channels-last tensors and small images.
#include "../columns.cuh"
#include "backward.cuh"

RUNG(batchnorm_backward_columns) = COLUMNS_RUNG;
