// One block takes a system, and works on it in global memory.
#include "elimination.cuh"

RUNG(solve_elimination) = {
    .name = "elimination",
    .idea = "a block per matrix, in global memory",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = unless_one_block_will_do,
    .scratch_bytes = bytes_of_copies,
    .launch = ONLY_F32(run_plainly<SOLVE>),
};
