#include "lstm_cell.h"

#include "core/op.h"

extern const uw_rung uw_lstm_cell_separate, uw_lstm_cell_fused;
extern const uw_op_definition uw_lstm_cell_op;

static const uw_rung *const rungs[] = {&uw_lstm_cell_separate, &uw_lstm_cell_fused};

uw_status uw_check_lstm_gates(const uw_op *op, const uw_tensor *tensors) {
    int gates = op->output_count, c = gates + 1;
    if (tensors[c].rank == 0) return uw_invalid("c is a scalar; expected the shape [..., hidden]");
    UW_TRY(uw_check_same_dtype(op, tensors, c, gates));
    return uw_check_form(op, tensors, gates, gates_for(tensors[c]));
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    const uw_op *op = &uw_lstm_cell_op.about;
    UW_TRY(uw_check_lstm_gates(op, tensors));
    uw_tensor c = tensors[C], gates = gates_for(c);
    UW_TRY(uw_check_form(op, tensors, HIDDEN_GATES, gates));
    UW_TRY(uw_check_form(op, tensors, BIAS, uw_vector(NULL, c.dtype, gates.shape[c.rank - 1])));
    tensors[H] = tensors[NEXT_C] = uw_dense(NULL, c.dtype, c.rank, c.shape);
    tensors[SUMMED] = gates;
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    if (views[BIAS].dtype) uw_broadcast(&views[BIAS], &views[GATES]);
    for (int t = H; t <= BIAS; t++) job->tensors[t] = as_rows(&views[t]);
}

static const uw_rung *choose(const uw_job *job) {
    (void)job;
    return &uw_lstm_cell_fused;
}

const uw_op_definition uw_lstm_cell_op = {
    .about = {.name = "lstm_cell",
              .family = "nn",
              .doc = "an LSTM's next state, from its gates before their activations",
              .dtypes = UW_FLOATS,
              .output_count = 3,
              .tensor_count = 7,
              .tensors = {[H] = {"h", "sigmoid(o) * tanh(next_c)"},
                          [NEXT_C] = {"next_c", "sigmoid(f) * c + sigmoid(i) * tanh(g)"},
                          [SUMMED] = {"summed", "gates + hidden_gates + bias, for the backward pass",
                                      .optional = true},
                          [GATES] = {"gates", "[..., 4 * hidden]: i, f, g and o"},
                          [C] = {"c", "[..., hidden]: the cell state", .updated_by = NEXT_C},
                          [HIDDEN_GATES] = {"hidden_gates", "like gates, and added to them",
                                            .optional = true},
                          [BIAS] = {"bias", "[4 * hidden], added to each row of gates", .optional = true}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_lstm_cell(uw_context *ctx, uw_tensor h, uw_tensor next_c, uw_tensor summed, uw_tensor gates,
                       uw_tensor c, uw_tensor hidden_gates, uw_tensor bias) {
    return uw_call(ctx, &uw_lstm_cell_op.about,
                   (uw_tensor[]){h, next_c, summed, gates, c, hidden_gates, bias}, NULL);
}
