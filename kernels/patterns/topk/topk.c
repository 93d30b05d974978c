#include "topk.h"

#include "device/order/keys.h"

#include <inttypes.h>

extern const uw_rung uw_topk_sorting, uw_topk_registers, uw_topk_radix_select, uw_topk_champions;

static const uw_rung *const rungs[] = {&uw_topk_sorting, &uw_topk_registers, &uw_topk_radix_select,
                                       &uw_topk_champions};

static uw_status infer(uw_tensor *tensors, const double *options) {
    uw_tensor x = tensors[X];
    UW_TRY(uw_check_axis(options[AXIS], "x", &x));
    int axis = uw_axis(options[AXIS], &x);
    int64_t k = (int64_t)options[HOW_MANY], most = x.rank ? x.shape[axis] : 1, least = x.rank ? 0 : 1;
    if (k < least || k > most)
        return uw_invalid("k is %" PRId64 "; expected %" PRId64 " to %" PRId64 ", since x has shape %s", k,
                          least, most, uw_shape_words(&x).text);
    x.shape[axis] = k;
    tensors[Y] = uw_dense(NULL, x.dtype, x.rank, x.shape);
    tensors[INDICES] = uw_dense(NULL, UW_I64, x.rank, x.shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    int axis = uw_axis(job->options[AXIS], &views[X]);
    for (int t = Y; t <= X; t++) job->tensors[t] = uw_fold_around(&views[t], axis);
}

/* One warp walks a whole row, so that must be short, or one of enough rows to fill the GPU. */
static const uw_rung *choose(const uw_job *job) {
    enum { TINY_ROW = 256, SHORT_ROW = 1024, LONG_ROW = 4096, ROWS_PER_SM = 16 };
    const int64_t *shape = job->tensors[X].shape;
    bool many = shape[0] * shape[1] >= (int64_t)job->gpu.sms * ROWS_PER_SM;
    if (shape[2] <= (many ? LONG_ROW : SHORT_ROW) && uw_applies(&uw_topk_registers, job))
        return &uw_topk_registers;
    if (many && shape[2] <= TINY_ROW) return &uw_topk_sorting; /* k is much of the row */
    if (uw_applies(&uw_topk_champions, job)) return &uw_topk_champions;
    return uw_applies(&uw_topk_radix_select, job) ? &uw_topk_radix_select : &uw_topk_sorting;
}

const uw_op_definition uw_topk_op = {
    .about = {.name = "topk",
              .family = "patterns",
              .doc = "the k largest or smallest along an axis, best first, and their indices",
              .dtypes = KEY_DTYPES,
              .output_count = 2,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "x's shape, with k along the axis"},
                          [INDICES] = {"indices", "i64: where along the axis each of y is"},
                          [X] = {"x", "any shape"}},
              .option_count = 3,
              .options = {[HOW_MANY] = {"k", "how many to keep", UW_OPTION_INTEGER, 1},
                          [AXIS] = {"axis", "the axis to select along", UW_OPTION_INTEGER, -1},
                          [LARGEST] = {"largest", "keep the largest, not the smallest", UW_OPTION_FLAG, 1}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_topk(uw_context *ctx, uw_tensor y, uw_tensor indices, uw_tensor x, int64_t k, int axis,
                  bool largest) {
    return uw_call(ctx, &uw_topk_op.about, (uw_tensor[]){y, indices, x},
                   (double[]){[HOW_MANY] = (double)k, [AXIS] = axis, [LARGEST] = largest});
}
