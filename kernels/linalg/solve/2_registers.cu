// Every step went to memory and back, and waited at barriers. A small matrix fits in the registers of a few
// lanes, which need neither.
#include "registers.cuh"

RUNG(solve_registers) = {
    .name = "registers",
    .idea = "two rows a lane, and pivot rows by shuffles",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = unless_small,
    .launch = ONLY_F32(run_in_registers<SOLVE>),
};
