/* Uses ops: gemm */
#include "trmm.h"

#include "product.h"

extern const uw_rung uw_trmm_plain, uw_trmm_skipping, uw_trmm_doubles;
extern const uw_op_definition uw_trmm_op;

static const uw_rung *const rungs[] = {&uw_trmm_plain, &uw_trmm_skipping, &uw_trmm_doubles};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    return infer_product(&uw_trmm_op.about, tensors);
}

static const uw_rung *choose(const uw_job *job) {
    if (uw_applies(&uw_trmm_doubles, job) && job->gpu.fast_doubles) return &uw_trmm_doubles;
    return uw_applies(&uw_trmm_skipping, job) ? &uw_trmm_skipping : &uw_trmm_plain;
}

static const char *const parts[] = {"full", "lower", "upper", NULL};

const uw_op_definition uw_trmm_op = {
    .about =
        {.name = "trmm",
         .family = "linalg",
         .doc = "d = a b, where one or both are triangular",
         .dtypes = UW_FLOATS,
         .output_count = 1,
         .tensor_count = 3,
         .tensors = {[D] = {"d", "[M, N]"}, [A] = {"a", "[M, K]"}, [B] = {"b", "[K, N]"}},
         .option_count = 2,
         .options = {[A_PART] = {"a_part",
                                 "the part of a that counts, with its diagonal; the rest is taken as zeros",
                                 UW_OPTION_CHOICE, UW_LOWER, .choices = parts},
                     [B_PART] = {"b_part", "the same for b", UW_OPTION_CHOICE, UW_FULL, .choices = parts}},
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange_product,
    .choose = choose,
};

uw_status uw_trmm(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_matrix_part a_part,
                  uw_matrix_part b_part) {
    return uw_call(ctx, &uw_trmm_op.about, (uw_tensor[]){d, a, b}, (double[]){a_part, b_part});
}
