// A large matrix had one SM, and was read and written at every step. Now all SMs share it, and each trip to
// memory serves 16 steps.
#include "blocked.cuh"

RUNG(solve_blocked) = {
    .name = "blocked",
    .idea = "16 steps a launch, with a block for each strip of columns",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = unless_rows_have_tags,
    .scratch_bytes = bytes_of_sheets<SOLVE>,
    .launch = ONLY_F32(run_blocked<SOLVE>),
};
