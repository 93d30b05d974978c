// The second pass read the row again, in thin loads. On the row engine it is read once, and kept in
// registers.
#include "device/rows/registers.cuh"
#include "formula.cuh"

ROW_RUNG(normalize, registers);
