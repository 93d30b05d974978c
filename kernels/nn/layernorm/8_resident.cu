// Reading a long row twice costs half as much again. Here all the SMs together hold it, and read it once.
#include "device/rows/resident.cuh"
#include "formula.cuh"

ROW_RUNG(layernorm, resident);
