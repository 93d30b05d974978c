// Along an outer axis, neighbouring threads take neighbouring rows.
#include "device/rows/columns.cuh"
#include "formula.cuh"

ROW_RUNG(softmax, columns);
