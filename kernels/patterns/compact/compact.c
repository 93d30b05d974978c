#include "compact.h"

#include "core/op.h"

extern const uw_rung uw_compact_three_passes, uw_compact_single_pass, uw_compact_mask_first;

static const uw_rung *const rungs[] = {&uw_compact_three_passes, &uw_compact_single_pass,
                                       &uw_compact_mask_first};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    const uw_tensor *x = &tensors[X], *mask = &tensors[MASK];
    if (mask->dtype != UW_BOOL && mask->dtype != UW_U8)
        return uw_invalid("mask is %s; expected bool or u8", uw_dtype_name(mask->dtype));
    if (!uw_same_shape(mask, x))
        return uw_invalid("mask has shape %s; expected %s, like x", uw_shape_words(mask).text,
                          uw_shape_words(x).text);
    tensors[Y] = uw_vector(NULL, x->dtype, uw_count(x));
    tensors[COUNT] = uw_dense(NULL, UW_I64, 0, NULL);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = Y; t <= MASK; t++) job->tensors[t] = uw_fold(&views[t], 1, &views[t].rank);
}

static const uw_rung *choose(const uw_job *job) {
    enum { BYTES_TO_PAY_FOR_A_LAUNCH = 128 * 1024 }; /* in each SM */
    int64_t bytes = job->tensors[X].shape[0] * (int64_t)uw_dtype_size(job->dtype);
    /* A few of `single_pass`'s long tiles would leave most SMs idle, and wait for each other. */
    enum { ONE_TILE_BYTES = 32 * 1024, FEW_PER_SM = 1280 };
    if (bytes > ONE_TILE_BYTES && job->tensors[X].shape[0] <= (int64_t)job->gpu.sms * FEW_PER_SM)
        return &uw_compact_three_passes;
    return bytes >= (int64_t)job->gpu.sms * BYTES_TO_PAY_FOR_A_LAUNCH ? &uw_compact_mask_first
                                                                      : &uw_compact_single_pass;
}

const uw_op_definition uw_compact_op = {
    .about = {.name = "compact",
              .family = "patterns",
              .doc = "the elements that a mask selects, in order",
              .dtypes = UW_ALL_DTYPES,
              .output_count = 2,
              .tensor_count = 4,
              .tensors = {[Y] = {"y", "a vector with room for all of x; only the first `count` are written",
                                 .counted_by = COUNT},
                          [COUNT] = {"count", "i64: how many were selected"},
                          [X] = {"x", "any shape"},
                          [MASK] = {"mask", "bool or u8, of x's shape", .has_own_dtype = true}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_compact(uw_context *ctx, uw_tensor y, uw_tensor count, uw_tensor x, uw_tensor mask) {
    return uw_call(ctx, &uw_compact_op.about, (uw_tensor[]){y, count, x, mask}, NULL);
}
