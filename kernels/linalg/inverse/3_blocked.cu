// The same steps for a large matrix, 16 at a time.
#include "../solve/blocked.cuh"

RUNG(inverse_blocked) = {
    .name = "blocked",
    .idea = "16 steps a launch, with a block for each strip of columns",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = unless_rows_have_tags,
    .scratch_bytes = bytes_of_sheets<INVERT>,
    .launch = ONLY_F32(run_blocked<INVERT>),
};
