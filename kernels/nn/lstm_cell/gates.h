/* What the forward and the backward pass share on the host. */
#pragma once

#include "core/view.h"

/* A row of gates is four runs as long as a row of the state, in PyTorch's order. */
enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATE_COUNT };

/* The dense tensor of gates that goes with a state of rank 1 or more. */
static inline uw_tensor gates_for(uw_tensor state) {
    state.shape[state.rank - 1] *= GATE_COUNT;
    return uw_dense(NULL, state.dtype, state.rank, state.shape);
}

static inline uw_tensor as_rows(const uw_tensor *view) {
    int runs[] = {view->rank - 1, 1};
    return view->dtype ? uw_fold(view, 2, runs) : *view;
}

/* For `infer`: the op's first input is the gates, and its second is the state c. */
uw_status uw_check_lstm_gates(const uw_op *op, const uw_tensor *tensors);
