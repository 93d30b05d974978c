// The same on the tensor cores, with tiles of 128x64. One tensor map covers all groups of a, and one all of
// b, so a group is only an offset in the rows that TMA is asked for.
#include "kernels/linalg/gemm_fp8/pairs.cuh"

extern "C" const uw_rung uw_gemm_fp8_promoted;

template <typename T> static void run_fp8(const uw_job *job) { uw_gemm_fp8_promoted.launch[job->dtype](job); }

constexpr int BN = 64;

static void run_bf16(const uw_job *job) { run_pairs<bf16, BN>(job, false); }

RUNG(grouped_gemm_narrow) = {
    .name = "narrow",
    .idea = "tensor cores, with one tensor map for all groups",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = PAIR_LAYOUTS,
    .objection = cannot_be_mapped,
    .launch = EACH_FP8_AND(run_fp8, run_bf16),
};
