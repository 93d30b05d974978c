// A narrow tile loads a byte for every 43 multiplications, more than L2 can supply. A tile of 128x256 loads
// half as much. Its totals and one half's block of sums just fit in registers. Blocks stay for tile after
// tile, so the next one loads while TMA stores this one.
#include "pairs.cuh"

constexpr int BN = 256;

template <typename T> static void run(const uw_job *job) { run_pairs<T, BN>(job, true); }

RUNG(gemm_fp8_persistent) = {
    .name = "persistent",
    .idea = "wide tiles, in two halves, on blocks that stay",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = PAIR_LAYOUTS,
    .objection = cannot_be_mapped,
    .launch = EACH_FP8(run),
};
