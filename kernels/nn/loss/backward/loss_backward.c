#include "../descriptor.h"

extern const uw_op_definition uw_loss_backward_op;
extern const uw_rung uw_loss_backward_fused, uw_loss_backward_registers, uw_loss_backward_cluster,
    uw_loss_backward_split, uw_loss_backward_narrow, uw_loss_backward_columns;

static const uw_rung *const rungs[] = {&uw_loss_backward_fused,   &uw_loss_backward_registers,
                                       &uw_loss_backward_cluster, &uw_loss_backward_split,
                                       &uw_loss_backward_narrow,  &uw_loss_backward_columns};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_op *op = &uw_loss_backward_op.about;
    UW_TRY(check_loss(op, tensors, options));
    const uw_tensor *inputs = tensors + BACKWARD_OUTPUTS;
    uw_tensor y = result_for(&inputs[X], options);
    UW_TRY(uw_check_form(op, tensors, BACKWARD_OUTPUTS + DY, y));
    for (int t = X; t <= NEGATIVE; t++)
        tensors[DX + t] = uw_dense(NULL, inputs[t].dtype, inputs[t].rank, inputs[t].shape);
    tensors[ALSO_Y] = options[KIND] == UW_LOSS_CROSS_ENTROPY ? y : (uw_tensor){0};
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    unsigned gradients = 1 << DX | 1 << DTARGET | 1 << DNEGATIVE;
    unsigned inputs = 1 << X | 1 << TARGET | 1 << NEGATIVE | has_loss_per_element(job->options) << DY;
    arrange_loss(&uw_loss_backward_op.about, job, views, gradients | inputs << BACKWARD_OUTPUTS);
}

static const uw_rung *choose(const uw_job *job) {
    if (is_pointwise(job->options)) return &uw_loss_backward_fused;
    row_rungs for_rows = {.narrow = &uw_loss_backward_narrow,
                          .registers = &uw_loss_backward_registers,
                          .cluster = &uw_loss_backward_cluster,
                          .split = &uw_loss_backward_split,
                          .columns = &uw_loss_backward_columns};
    return choose_row_rung(job, rows_of_loss(job, BACKWARD_OUTPUTS), for_rows);
}

const uw_op_definition uw_loss_backward_op = {
    .about = {.name = "loss_backward",
              .family = "nn",
              .doc = "the gradients of a loss, and from the same read the cross-entropy itself",
              .dtypes = UW_FLOATS,
              .output_count = BACKWARD_OUTPUTS,
              .tensor_count = BACKWARD_OUTPUTS + DY + 1,
              .tensors = {[DX] = {"dx", "like x", .optional = true},
                          [DTARGET] = {"dtarget", "like target", .optional = true},
                          [DNEGATIVE] = {"dnegative", "like negative", .optional = true},
                          [ALSO_Y] = {"y", "the loss; for cross_entropy alone", .optional = true},
                          LOSS_INPUTS(BACKWARD_OUTPUTS, true),
                          [BACKWARD_OUTPUTS +
                              DY] = {"dy", "the gradient of the loss; ones if absent", .optional = true}},
              .option_count = LOSS_OPTIONS,
              .options = LOSS_OPTION_TABLE,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_loss_backward(uw_context *ctx, uw_tensor dx, uw_tensor dtarget, uw_tensor dnegative, uw_tensor x,
                           uw_tensor target, uw_tensor negative, uw_tensor labels, uw_tensor dy,
                           uw_loss_options options) {
    uw_tensor tensors[] = {dx, dtarget, dnegative, {0}, x, target, negative, labels, dy};
    return call_with(ctx, &uw_loss_backward_op.about, tensors, options);
}

uw_status uw_cross_entropy_with_gradient(uw_context *ctx, uw_tensor dx, uw_tensor y, uw_tensor x,
                                         uw_tensor labels, uw_loss_options options) {
    uw_tensor tensors[UW_MAX_TENSORS] = {
        [DX] = dx, [ALSO_Y] = y, [BACKWARD_OUTPUTS + X] = x, [BACKWARD_OUTPUTS + LABELS] = labels};
    options.kind = UW_LOSS_CROSS_ENTROPY;
    return call_with(ctx, &uw_loss_backward_op.about, tensors, options);
}
