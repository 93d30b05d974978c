/* Uses ops: gemm_fp8 */
#include "core/op.h"
#include "kernels/linalg/gemm_fp8/product.h"

extern const uw_rung uw_grouped_gemm_simple, uw_grouped_gemm_narrow, uw_grouped_gemm_persistent;
extern const uw_op_definition uw_grouped_gemm_op;

static const uw_rung *const rungs[] = {&uw_grouped_gemm_simple, &uw_grouped_gemm_narrow,
                                       &uw_grouped_gemm_persistent};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    const uw_op *op = &uw_grouped_gemm_op.about;
    const uw_tensor *a = &tensors[A], *b = &tensors[B];
    UW_TRY(uw_check_same_dtype(op, tensors, B, A));
    if (b->rank != 3 || b->shape[0] == 0)
        return uw_invalid("b has shape %s; expected [groups, N, K], with at least one group",
                          uw_shape_words(b).text);
    bool masked = a->rank == 3 && a->shape[0] == b->shape[0];
    if (!(masked || a->rank == 2) || a->shape[a->rank - 1] != b->shape[2])
        return uw_invalid("a has shape %s; expected [rows, K] or [groups, rows, K], since b has %s",
                          uw_shape_words(a).text, uw_shape_words(b).text);
    UW_TRY(uw_check_form(op, tensors, SIZES, uw_vector(NULL, UW_I32, b->shape[0])));
    int64_t shape[] = {a->shape[0], a->shape[1], 0};
    shape[a->rank - 1] = b->shape[1];
    tensors[D] = uw_dense(NULL, UW_BF16, a->rank, shape);
    return uw_check_scales(op, tensors);
}

static const uw_rung *choose(const uw_job *job) { return uw_choose_product(job, rungs, NULL); }

const uw_op_definition uw_grouped_gemm_op = {
    .about = {.name = "grouped_gemm",
              .family = "linalg",
              .doc = "each group of a's rows times the transpose of its own matrix in b",
              .dtypes = UW_FP8 | 1 << UW_BF16,
              .output_count = 1,
              .tensor_count = 6,
              .tensors =
                  {[D] = {"d", "bf16: a's shape with N for K; rows in no group are undefined",
                          .has_own_dtype = true},
                   [A] = {"a", "rows x K, group after group; or groups x rows x K, each partly filled"},
                   [B] = {"b", "groups x N x K"},
                   [SCALE_A] = {"scale_a", "f32, for 8-bit floats: one, or one for each row or 1 x 128 of a",
                                .optional = true, .has_own_dtype = true},
                   [SCALE_B] = {"scale_b", "the same: one, or one for each matrix, row or 128 x 128 of b",
                                .optional = true, .has_own_dtype = true},
                   [SIZES] = {"sizes", "i32: the rows in each group", .has_own_dtype = true}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = uw_arrange_product,
    .choose = choose,
};

uw_status uw_grouped_gemm(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_tensor scale_a,
                          uw_tensor scale_b, uw_tensor sizes) {
    return uw_call(ctx, &uw_grouped_gemm_op.about, (uw_tensor[]){d, a, b, scale_a, scale_b, sizes}, NULL);
}
