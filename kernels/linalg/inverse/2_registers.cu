// Half of [a | identity] is always known to be zeros and ones. Gauss-Jordan elimination in place stores only
// the other half, and that fits in registers.
#include "../solve/registers.cuh"

RUNG(inverse_registers) = {
    .name = "registers",
    .idea = "two rows a lane, and pivot rows by shuffles",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = unless_small,
    .launch = ONLY_F32(run_in_registers<INVERT>),
};
