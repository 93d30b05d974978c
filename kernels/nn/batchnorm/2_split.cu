// Many blocks share each channel, so the GPU is full however few there are, and one pass finds both the mean
// and the variance. x is read twice in training, and once in inference.
#include "forward.cuh"
#include "split.cuh"

RUNG(batchnorm_split) = SPLIT_RUNG;
