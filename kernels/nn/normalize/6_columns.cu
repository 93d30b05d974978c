// Along an outer axis, such as an image's channels, neighbouring threads take neighbouring rows.
#include "device/rows/columns.cuh"
#include "formula.cuh"

ROW_RUNG(normalize, columns);
