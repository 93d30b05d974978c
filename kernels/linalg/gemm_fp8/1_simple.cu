// The definition, on the ordinary cores: a block takes 64x64 outputs, and a thread 4x4 of them.
#include "simple.cuh"

RUNG(gemm_fp8_simple) = {
    .name = "simple",
    .idea = "widen and scale each value, and multiply in f32",
    .architectures = UW_ANY_GPU,
    .layouts = SIMPLE_LAYOUTS,
    .launch = EACH_FP8(run),
};
