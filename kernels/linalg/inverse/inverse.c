#include "../solve/descriptor.h"

extern const uw_rung uw_inverse_elimination, uw_inverse_registers, uw_inverse_blocked, uw_inverse_resident;

static const uw_rung *const rungs[] = {&uw_inverse_elimination, &uw_inverse_registers, &uw_inverse_blocked,
                                       &uw_inverse_resident};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    return infer_from_squares(tensors, A);
}

static void arrange(uw_job *job, uw_tensor *views) { fold_batches(job, views, A); }

static const uw_rung *choose(const uw_job *job) {
    if (uw_applies(&uw_inverse_registers, job)) return &uw_inverse_registers;
    if (uw_applies(&uw_inverse_resident, job)) return &uw_inverse_resident;
    return uw_applies(&uw_inverse_blocked, job) ? &uw_inverse_blocked : &uw_inverse_elimination;
}

const uw_op_definition uw_inverse_op = {
    .about =
        {.name = "inverse",
         .family = "linalg",
         .doc = "the inverses of square matrices, by elimination with partial pivoting",
         .dtypes = 1 << UW_F32,
         .output_count = 2,
         .tensor_count = 3,
         .tensors =
             {[X] = {"x", "a's shape"}, [INFO] = INFO_TENSOR, [A] = {"a", "[..., n, n]", .in_place = true}},
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_inverse(uw_context *ctx, uw_tensor x, uw_tensor info, uw_tensor a) {
    return uw_call(ctx, &uw_inverse_op.about, (uw_tensor[]){x, info, a}, NULL);
}
