// Reads x and dy twice, for channels of any size.
#include "../split.cuh"
#include "backward.cuh"

RUNG(batchnorm_backward_split) = SPLIT_RUNG;
