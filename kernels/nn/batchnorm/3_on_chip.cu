// The second read of x is a third of the split rung's traffic. The whole tensor is too large to keep, but one
// channel fits in the shared memory of all the SMs together.
#include "forward.cuh"
#include "on_chip.cuh"

RUNG(batchnorm_on_chip) = ON_CHIP_RUNG;
