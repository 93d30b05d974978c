/* Uses ops: gemm */
#include "symm.h"

#include "kernels/linalg/trmm/product.h"

extern const uw_rung uw_symm_naive, uw_symm_mirrored;
extern const uw_op_definition uw_symm_op;

static const uw_rung *const rungs[] = {&uw_symm_naive, &uw_symm_mirrored};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    if (tensors[A].rank == 2 && tensors[A].shape[0] != tensors[A].shape[1])
        return uw_invalid("a has shape %s; expected a square", uw_shape_words(&tensors[A]).text);
    return infer_product(&uw_symm_op.about, tensors);
}

/* A few terms for each of a few outputs take less time than a second launch. */
static const uw_rung *choose(const uw_job *job) {
    enum { FEW_TERMS = 20, OUTPUTS_PER_SM = 512 };
    bool is_tiny = job->tensors[A].shape[1] <= FEW_TERMS &&
                   uw_count(&job->tensors[D]) <= (int64_t)OUTPUTS_PER_SM * job->gpu.sms;
    return is_tiny ? &uw_symm_naive : &uw_symm_mirrored;
}

const uw_op_definition uw_symm_op = {
    .about = {.name = "symm",
              .family = "linalg",
              .doc = "d = a b, where a is symmetric and only one triangle of it is read",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[D] = {"d", "[M, N]"}, [A] = {"a", "[M, M]"}, [B] = {"b", "[M, N]"}},
              .option_count = 1,
              .options = {[UPPER] = {"upper", "read a's upper triangle, and not its lower", UW_OPTION_FLAG,
                                     0}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange_product,
    .choose = choose,
};

uw_status uw_symm(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, bool upper) {
    return uw_call(ctx, &uw_symm_op.about, (uw_tensor[]){d, a, b}, (double[]){upper});
}
