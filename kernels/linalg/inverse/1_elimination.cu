// The inverse is the solution of a x = b with the identity for b.
#include "../solve/elimination.cuh"

RUNG(inverse_elimination) = {
    .name = "elimination",
    .idea = "a block per matrix, in global memory",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = unless_one_block_will_do,
    .scratch_bytes = bytes_of_copies,
    .launch = ONLY_F32(run_plainly<INVERT>),
};
