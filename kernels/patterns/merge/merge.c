#include "merge.h"

#include "device/order/keys.h"

extern const uw_rung uw_merge_co_rank, uw_merge_tiled, uw_merge_path;
extern const uw_op_definition uw_merge_op;

static const uw_rung *const rungs[] = {&uw_merge_co_rank, &uw_merge_tiled, &uw_merge_path};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    const uw_op *op = &uw_merge_op.about;
    UW_TRY(uw_check_same_dtype(op, tensors, B, A));
    for (int t = A; t <= B; t++)
        if (tensors[t].rank != 1)
            return uw_invalid("%s has shape %s; expected a vector", op->tensors[t].name,
                              uw_shape_words(&tensors[t]).text);
    int64_t length = tensors[A].shape[0] + tensors[B].shape[0];
    tensors[Y] = uw_vector(NULL, tensors[A].dtype, length);
    tensors[Y_VALUES] = (uw_tensor){0};
    if (!tensors[A_VALUES].dtype && !tensors[B_VALUES].dtype) return UW_OK;
    if (!tensors[A_VALUES].dtype || !tensors[B_VALUES].dtype)
        return uw_invalid("only one of a_values and b_values is given; expected both or neither");
    UW_TRY(uw_check_same_dtype(op, tensors, B_VALUES, A_VALUES));
    UW_TRY(check_values(op, tensors, A_VALUES, A));
    UW_TRY(check_values(op, tensors, B_VALUES, B));
    tensors[Y_VALUES] = uw_vector(NULL, tensors[A_VALUES].dtype, length);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    if (!views[Y_VALUES].dtype) views[A_VALUES] = views[B_VALUES] = (uw_tensor){0};
    for (int t = Y; t <= B_VALUES; t++) job->tensors[t] = views[t];
}

/* A search in each thread is sooner done than a tile, while there are threads to spare. */
static const uw_rung *choose(const uw_job *job) {
    enum { FEW_PER_SM = 256 };
    return uw_count(&job->tensors[Y]) <= (int64_t)job->gpu.sms * FEW_PER_SM ? &uw_merge_co_rank
                                                                            : &uw_merge_path;
}

const uw_op_definition uw_merge_op = {
    .about = {.name = "merge",
              .family = "patterns",
              .doc = "two sorted vectors as one; of equal keys, those of a come first",
              .dtypes = KEY_DTYPES,
              .output_count = 2,
              .tensor_count = 6,
              .tensors = {[Y] = {"y", "as long as a and b together"},
                          [Y_VALUES] = {"y_values", "the value of each key in y", .optional = true,
                                        .has_own_dtype = true},
                          [A] = {"a", "a sorted vector"},
                          [B] = {"b", "a sorted vector"},
                          [A_VALUES] = {"a_values", "4 or 8 bytes for each key in a", .optional = true,
                                        .has_own_dtype = true},
                          [B_VALUES] = {"b_values", "the same for b", .optional = true,
                                        .has_own_dtype = true}},
              .option_count = 1,
              .options = {[DESCENDING] = {"descending", "the greatest keys come first", UW_OPTION_FLAG, 0}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_merge_pairs(uw_context *ctx, uw_tensor y, uw_tensor y_values, uw_tensor a, uw_tensor b,
                         uw_tensor a_values, uw_tensor b_values, bool descending) {
    return uw_call(ctx, &uw_merge_op.about, (uw_tensor[]){y, y_values, a, b, a_values, b_values},
                   (double[]){[DESCENDING] = descending});
}

uw_status uw_merge(uw_context *ctx, uw_tensor y, uw_tensor a, uw_tensor b, bool descending) {
    uw_tensor absent = {0};
    return uw_merge_pairs(ctx, y, absent, a, b, absent, absent, descending);
}
