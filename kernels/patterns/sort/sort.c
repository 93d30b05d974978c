#include "sort.h"

#include "device/order/keys.h"

extern const uw_rung uw_sort_one_bit, uw_sort_multi_bit, uw_sort_merging, uw_sort_one_sweep, uw_sort_resident,
    uw_sort_network, uw_sort_top_down, uw_sort_splitters;
extern const uw_op_definition uw_sort_op;

static const uw_rung *const rungs[] = {&uw_sort_one_bit,   &uw_sort_multi_bit, &uw_sort_merging,
                                       &uw_sort_one_sweep, &uw_sort_resident,  &uw_sort_network,
                                       &uw_sort_top_down,  &uw_sort_splitters};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *x = &tensors[X];
    uw_dtype of_values = tensors[VALUES].dtype;
    UW_TRY(uw_check_axis(options[AXIS], "x", x));
    if (of_values) UW_TRY(check_values(&uw_sort_op.about, tensors, VALUES, X));
    tensors[Y] = uw_dense(NULL, x->dtype, x->rank, x->shape);
    tensors[Y_VALUES] = uw_dense(NULL, of_values ? of_values : UW_I64, x->rank, x->shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    int axis = uw_axis(job->options[AXIS], &views[X]);
    if (!views[Y_VALUES].dtype) views[VALUES] = (uw_tensor){0};
    for (int t = Y; t <= VALUES; t++)
        job->tensors[t] = views[t].dtype ? uw_fold_around(&views[t], axis) : views[t];
}

static const uw_rung *choose(const uw_job *job) {
    enum { WORTH_TWO_METHODS = 1 << 23 }; /* keys; whichever is not needed still costs its launches */
    enum { MOST_IN_A_BLOCK = 8192, FEW_KEYS_PER_SM = 2048 };
    if (job->tensors[X].shape[2] >= WORTH_TWO_METHODS && uw_applies(&uw_sort_top_down, job))
        return &uw_sort_top_down;
    if (uw_applies(&uw_sort_network, job)) return &uw_sort_network;
    bool leaves_sms_idle = uw_count(&job->tensors[X]) <= (int64_t)job->gpu.sms * FEW_KEYS_PER_SM;
    if (job->tensors[X].shape[2] > MOST_IN_A_BLOCK && leaves_sms_idle && uw_applies(&uw_sort_splitters, job))
        return &uw_sort_splitters;
    return uw_applies(&uw_sort_resident, job) ? &uw_sort_resident : &uw_sort_one_sweep;
}

const uw_op_definition uw_sort_op = {
    .about = {.name = "sort",
              .family = "patterns",
              .doc = "a stable sort along an axis, of keys alone or with their indices or values",
              .dtypes = KEY_DTYPES,
              .output_count = 2,
              .tensor_count = 4,
              .tensors = {[Y] = {"y", "x's shape"},
                          [Y_VALUES] = {"y_values",
                                        "the value of each key in y, or without values its i64 index",
                                        .optional = true, .has_own_dtype = true},
                          [X] = {"x", "the keys, of any shape"},
                          [VALUES] = {"values", "4 or 8 bytes for each key", .optional = true,
                                      .has_own_dtype = true}},
              .option_count = 2,
              .options = {[AXIS] = {"axis", "the axis to sort along", UW_OPTION_INTEGER, -1},
                          [DESCENDING] = {"descending", "put the greatest keys first", UW_OPTION_FLAG, 0}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_sort_pairs(uw_context *ctx, uw_tensor y, uw_tensor y_values, uw_tensor x, uw_tensor values,
                        int axis, bool descending) {
    return uw_call(ctx, &uw_sort_op.about, (uw_tensor[]){y, y_values, x, values},
                   (double[]){[AXIS] = axis, [DESCENDING] = descending});
}

uw_status uw_sort(uw_context *ctx, uw_tensor y, uw_tensor indices, uw_tensor x, int axis, bool descending) {
    return uw_sort_pairs(ctx, y, indices, x, (uw_tensor){0}, axis, descending);
}
