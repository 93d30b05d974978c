// Symmetry saves no arithmetic, so nothing can beat a plain GEMM. Filling in the other triangle is one
// transpose: M x M of work beside the product's M x M x N. After it, all of GEMM's tuning applies.
#include "kernels/linalg/trmm/written_out.cuh"
#include "symm.h"

static structure structure_of(const uw_job *job) {
    return {job->options[UPPER] != 0 ? UW_UPPER : UW_LOWER, UW_FULL, true};
}

static size_t scratch_bytes(const uw_job *job) { return bytes_for_copies(job, structure_of(job)); }

template <typename Bits> static void run(const uw_job *job) { multiply_copies<Bits>(job, structure_of(job)); }

RUNG(symm_mirrored) = {
    .name = "mirrored",
    .idea = "fill in the other triangle, and call GEMM",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_STRIDED, ALIGNED_MATRIX},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT_AS_BITS(run),
};
