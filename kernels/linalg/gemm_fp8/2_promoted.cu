// The tensor cores take 8-bit floats as they are, but know nothing of scales, and keep few bits of their
// sums. So each 128 of K is summed there, then scaled and added to a total in f32. A block takes one tile of
// 128x64, which spreads even a product with few rows over all SMs.
#include "pairs.cuh"

constexpr int BN = 64;

template <typename T> static void run(const uw_job *job) { run_pairs<T, BN>(job, false); }

RUNG(gemm_fp8_promoted) = {
    .name = "promoted",
    .idea = "tensor cores sum each block of K, and f32 keeps the total",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = PAIR_LAYOUTS,
    .objection = cannot_be_mapped,
    .launch = EACH_FP8(run),
};
