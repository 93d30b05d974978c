#include "descriptor.h"

extern const uw_op_definition uw_loss_op;
extern const uw_rung uw_loss_two_passes, uw_loss_fused, uw_loss_streamed, uw_loss_split, uw_loss_narrow,
    uw_loss_columns;

static const uw_rung *const rungs[] = {&uw_loss_two_passes, &uw_loss_fused,  &uw_loss_streamed,
                                       &uw_loss_split,      &uw_loss_narrow, &uw_loss_columns};

static uw_status infer(uw_tensor *tensors, const double *options) {
    UW_TRY(check_loss(&uw_loss_op.about, tensors, options));
    tensors[Y] = result_for(&tensors[FORWARD_OUTPUTS + X], options);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    unsigned inputs = 1 << X | 1 << TARGET | 1 << NEGATIVE;
    arrange_loss(&uw_loss_op.about, job, views,
                 inputs << FORWARD_OUTPUTS | has_loss_per_element(job->options) << Y);
}

/* A block for each row needs enough rows to keep every SM busy, and long ones need more to end together. */
static bool suits_split(const uw_job *job, row_shape rows) {
    enum { LONG_BYTES = 64 << 10, VERY_LONG_BYTES = 1 << 20 };
    int64_t bytes = row_bytes(rows) * rows.inputs, rows_per_sm = bytes > VERY_LONG_BYTES ? 8 : 2;
    return bytes > LONG_BYTES && row_count(rows) < rows_per_sm * job->gpu.sms;
}

static const uw_rung *choose(const uw_job *job) {
    if (is_pointwise(job->options)) return &uw_loss_fused;
    row_shape rows = rows_of_loss(job, FORWARD_OUTPUTS);
    if (suits_columns(job, rows) && uw_applies(&uw_loss_columns, job)) return &uw_loss_columns;
    if (suits_narrow(job, rows) && uw_applies(&uw_loss_narrow, job)) return &uw_loss_narrow;
    return suits_split(job, rows) ? &uw_loss_split : &uw_loss_streamed;
}

const uw_op_definition uw_loss_op = {
    .about = {.name = "loss",
              .family = "nn",
              .doc = "how far predictions are from their targets: mse, huber, hinge, kl, triplet, cosine or "
                     "cross-entropy",
              .dtypes = UW_FLOATS,
              .output_count = FORWARD_OUTPUTS,
              .tensor_count = FORWARD_OUTPUTS + LABELS + 1,
              .tensors = {[Y] = {"y",
                                 "a scalar; with reduction none, x's shape, less the axis from triplet on"},
                          LOSS_INPUTS(FORWARD_OUTPUTS, false)},
              .option_count = LOSS_OPTIONS,
              .options = LOSS_OPTION_TABLE,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_loss_options uw_loss_defaults(uw_loss_kind kind) {
    const uw_option_info *options = uw_loss_op.about.options;
    return (uw_loss_options){.kind = kind,
                             .reduction = kind == UW_LOSS_SIMILARITY ? UW_LOSS_NONE : UW_LOSS_MEAN,
                             .axis = (int)options[AXIS].preset,
                             .margin = options[MARGIN].preset,
                             .delta = options[DELTA].preset,
                             .eps = options[EPS].preset,
                             .ignore_index = (int64_t)options[IGNORE_INDEX].preset};
}

uw_status uw_loss(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor target, uw_tensor negative,
                  uw_tensor labels, uw_loss_options options) {
    return call_with(ctx, &uw_loss_op.about, (uw_tensor[]){y, x, target, negative, labels}, options);
}
