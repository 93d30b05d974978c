// The second pass read the row again. From here on softmax is a formula on the row engine, whose first rung
// keeps the row in registers.
#include "device/rows/registers.cuh"
#include "formula.cuh"

ROW_RUNG(softmax, registers);
