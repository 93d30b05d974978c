/* Uses ops: lstm_cell */
#include "lstm_cell_backward.h"

#include "core/op.h"

extern const uw_rung uw_lstm_cell_backward_fused;
extern const uw_op_definition uw_lstm_cell_backward_op;

static const uw_rung *const rungs[] = {&uw_lstm_cell_backward_fused};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    const uw_op *op = &uw_lstm_cell_backward_op.about;
    UW_TRY(uw_check_lstm_gates(op, tensors));
    for (int t = DH; t <= DNEXT_C; t++) UW_TRY(uw_check_form(op, tensors, t, tensors[C]));
    tensors[DGATES] = gates_for(tensors[C]);
    tensors[DC] = uw_dense(NULL, tensors[C].dtype, tensors[C].rank, tensors[C].shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = DGATES; t <= DNEXT_C; t++) job->tensors[t] = as_rows(&views[t]);
}

static const uw_rung *choose(const uw_job *job) {
    (void)job;
    return &uw_lstm_cell_backward_fused;
}

const uw_op_definition uw_lstm_cell_backward_op = {
    .about = {.name = "lstm_cell_backward",
              .family = "nn",
              .doc = "the gradients of lstm_cell",
              .dtypes = UW_FLOATS,
              .output_count = 2,
              .tensor_count = 6,
              .tensors = {[DGATES] = {"dgates", "like gates", .optional = true},
                          [DC] = {"dc", "like c", .optional = true},
                          [GATES] = {"gates", "[..., 4 * hidden]: the forward pass's whole sum",
                                     .in_place = true},
                          [C] = {"c", "[..., hidden]: the cell state before the step"},
                          [DH] = {"dh", "like c; zero if absent", .optional = true},
                          [DNEXT_C] = {"dnext_c", "like c; zero if absent", .optional = true}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_lstm_cell_backward(uw_context *ctx, uw_tensor dgates, uw_tensor dc, uw_tensor gates, uw_tensor c,
                                uw_tensor dh, uw_tensor dnext_c) {
    return uw_call(ctx, &uw_lstm_cell_backward_op.about, (uw_tensor[]){dgates, dc, gates, c, dh, dnext_c},
                   NULL);
}
