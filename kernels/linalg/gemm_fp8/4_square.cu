// A product of middling size has too many narrow tiles for one wave of blocks, and too few wide ones to fill
// the GPU. A tile of 128x128 lies between.
#include "pairs.cuh"

constexpr int BN = 128;

template <typename T> static void run(const uw_job *job) { run_pairs<T, BN>(job, true); }

RUNG(gemm_fp8_square) = {
    .name = "square",
    .idea = "a tile between the two, where wide ones are too few",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = PAIR_LAYOUTS,
    .objection = cannot_be_mapped,
    .launch = EACH_FP8(run),
};
