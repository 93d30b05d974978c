// Blocks that found no tile still had to be launched, and each new block began with an empty ring. Now a pair
// of blocks takes every so-manyth tile until there are none, and its ring runs on from one group into the
// next.
#include "kernels/linalg/gemm_fp8/pairs.cuh"

extern "C" const uw_rung uw_gemm_fp8_persistent;

template <typename T> static void run_fp8(const uw_job *job) {
    uw_gemm_fp8_persistent.launch[job->dtype](job);
}

constexpr int BN = 256;

static void run_bf16(const uw_job *job) { run_pairs<bf16, BN>(job, true); }

RUNG(grouped_gemm_persistent) = {
    .name = "persistent",
    .idea = "blocks stay, and walk through the tiles of all groups",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = PAIR_LAYOUTS,
    .objection = cannot_be_mapped,
    .launch = EACH_FP8_AND(run_fp8, run_bf16),
};
