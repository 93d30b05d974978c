// Reads x and dy once, where a channel of both fits in shared memory.
#include "../on_chip.cuh"
#include "backward.cuh"

RUNG(batchnorm_backward_on_chip) = ON_CHIP_RUNG;
