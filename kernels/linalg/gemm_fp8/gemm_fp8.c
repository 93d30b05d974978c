#include "core/op.h"
#include "product.h"

extern const uw_rung uw_gemm_fp8_simple, uw_gemm_fp8_promoted, uw_gemm_fp8_persistent, uw_gemm_fp8_square,
    uw_gemm_fp8_mfma;
extern const uw_op_definition uw_gemm_fp8_op;

static const uw_rung *const rungs[] = {
    &uw_gemm_fp8_simple, &uw_gemm_fp8_promoted, &uw_gemm_fp8_persistent, &uw_gemm_fp8_square,
#ifdef UPWARP_HIP
    &uw_gemm_fp8_mfma,
#endif
};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    const uw_tensor *a = &tensors[A], *b = &tensors[B];
    UW_TRY(uw_check_same_dtype(&uw_gemm_fp8_op.about, tensors, B, A));
    if (a->rank != 2 || b->rank != 2 || a->shape[1] != b->shape[1])
        return uw_invalid("a has shape %s and b has %s; expected [M, K] and [N, K]", uw_shape_words(a).text,
                          uw_shape_words(b).text);
    tensors[D] = uw_matrix(NULL, UW_BF16, a->shape[0], b->shape[0]);
    return uw_check_scales(&uw_gemm_fp8_op.about, tensors);
}

static const uw_rung *choose(const uw_job *job) {
#ifdef UPWARP_HIP
    if (uw_applies(&uw_gemm_fp8_mfma, job)) return &uw_gemm_fp8_mfma;
#endif
    return uw_choose_product(job, rungs, &uw_gemm_fp8_square);
}

const uw_op_definition uw_gemm_fp8_op = {
    .about = {.name = "gemm_fp8",
              .family = "linalg",
              .doc = "a times the transpose of b, for 8-bit floats with scales",
              .dtypes = UW_FP8,
              .output_count = 1,
              .tensor_count = 5,
              .tensors = {[D] = {"d", "bf16, M x N", .has_own_dtype = true},
                          [A] = {"a", "M x K"},
                          [B] = {"b", "N x K"},
                          [SCALE_A] = {"scale_a", "f32: one, M x 1, or one for each 1 x 128 of a",
                                       .has_own_dtype = true},
                          [SCALE_B] = {"scale_b", "f32: one, N x 1, or one for each 128 x 128 of b",
                                       .has_own_dtype = true}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = uw_arrange_product,
    .choose = choose,
};

uw_status uw_gemm_fp8(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_tensor scale_a,
                      uw_tensor scale_b) {
    return uw_call(ctx, &uw_gemm_fp8_op.about, (uw_tensor[]){d, a, b, scale_a, scale_b}, NULL);
}
