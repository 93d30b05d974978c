// A launch for each group would need the sizes on the host. Instead there is one launch with enough blocks
// for any sizes. Each finds its group and its tile, and those left over return. The FP8 kernels are
// gemm_fp8's own.
#include "kernels/linalg/gemm_fp8/simple.cuh"

extern "C" const uw_rung uw_gemm_fp8_simple;

template <typename T> static void run_fp8(const uw_job *job) { uw_gemm_fp8_simple.launch[job->dtype](job); }

RUNG(grouped_gemm_simple) = {
    .name = "simple",
    .idea = "one launch, in which each block finds its group",
    .architectures = UW_ANY_GPU,
    .layouts = SIMPLE_LAYOUTS,
    .launch = EACH_FP8_AND(run_fp8, run<bf16>),
};
