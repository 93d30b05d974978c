// A vocabulary's logits stay in the registers of a cluster, so they too are read only once.
#include "../rows.cuh"
#include "device/rows/cluster.cuh"

LOSS_ROW_RUNG(loss_backward, BACKWARD_OUTPUTS, cluster, CROSS_ENTROPY_ALONE);
