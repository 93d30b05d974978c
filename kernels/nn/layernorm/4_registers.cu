// The plain rungs read each row several times, an element at a time. From here on the norm is a formula on
// the row engine, whose first rung loads 16 bytes at a time and keeps the row in registers.
#include "device/rows/registers.cuh"
#include "formula.cuh"

ROW_RUNG(layernorm, registers);
