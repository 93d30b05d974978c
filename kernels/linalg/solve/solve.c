#include "descriptor.h"

extern const uw_op_definition uw_solve_op;
extern const uw_rung uw_solve_elimination, uw_solve_registers, uw_solve_blocked;

static const uw_rung *const rungs[] = {&uw_solve_elimination, &uw_solve_registers, &uw_solve_blocked};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    UW_TRY(infer_from_squares(tensors, B));
    uw_tensor due = tensors[A];
    if (tensors[B].rank < due.rank)
        due.rank--;
    else
        due.shape[due.rank - 1] = tensors[B].shape[tensors[B].rank - 1];
    return uw_check_form(&uw_solve_op.about, tensors, B, due);
}

static void arrange(uw_job *job, uw_tensor *views) { fold_batches(job, views, B); }

/* `registers` takes a matrix's columns one at a time, so many long ones are slow once the GPU is full. */
static const uw_rung *choose(const uw_job *job) {
    enum { SMALL_ORDER = 16, FEW_VALUES = 768, VALUES_PER_SM = 4096 };
    const uw_tensor *b = &job->tensors[B];
    bool is_slow = b->shape[1] > SMALL_ORDER && b->shape[1] * b->shape[2] > FEW_VALUES &&
                   uw_count(b) > (int64_t)job->gpu.sms * VALUES_PER_SM;
    if (!is_slow && uw_applies(&uw_solve_registers, job)) return &uw_solve_registers;
    return uw_applies(&uw_solve_blocked, job) ? &uw_solve_blocked : &uw_solve_elimination;
}

const uw_op_definition uw_solve_op = {
    .about = {.name = "solve",
              .family = "linalg",
              .doc = "the x for which a x = b, by elimination with partial pivoting",
              .dtypes = 1 << UW_F32,
              .output_count = 2,
              .tensor_count = 4,
              .tensors = {[X] = {"x", "b's shape"},
                          [INFO] = INFO_TENSOR,
                          [A] = {"a", "[..., n, n]"},
                          [B] = {"b", "[..., n, k], or [..., n]", .in_place = true}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_solve(uw_context *ctx, uw_tensor x, uw_tensor info, uw_tensor a, uw_tensor b) {
    return uw_call(ctx, &uw_solve_op.about, (uw_tensor[]){x, info, a, b}, NULL);
}
