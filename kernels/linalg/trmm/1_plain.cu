// Write the zeros out, and call GEMM. It multiplies by every one of them, but it has all of GEMM's tuning,
// and in 16 bits its tensor cores.
#include "triangles.cuh"

static size_t scratch_bytes(const uw_job *job) { return bytes_for_copies(job, structure_of(job)); }

template <typename Bits> static void run(const uw_job *job) { multiply_copies<Bits>(job, structure_of(job)); }

RUNG(trmm_plain) = {
    .name = "plain",
    .idea = "write out the zeros, and call GEMM",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, ALIGNED_MATRIX, ALIGNED_MATRIX},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT_AS_BITS(run),
};
