// A loss of a whole row is a formula on the row engine. It writes no row, so a row of any length can pass
// through the registers of a few threads.
#include "device/rows/streamed.cuh"
#include "rows.cuh"

LOSS_ROW_RUNG(loss, FORWARD_OUTPUTS, streamed, ALL_ROW_LOSSES);
