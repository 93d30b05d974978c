/* One unit's step in float64, and the inputs that both passes are checked on. */
#pragma once

#include "gates.h"
#include "harness/spec.h"

/* Every quantity is a short sum of products of numbers under 4, so one absolute bound serves for all. */
#define CELL_ERROR (32 * F32_ROUNDING)

typedef struct {
    double i, f, g, o, next_c;
} step;

static inline step step_of(const double *gates, double c) {
    step s = {1 / (1 + exp(-gates[0])), 1 / (1 + exp(-gates[1])), tanh(gates[2]), 1 / (1 + exp(-gates[3]))};
    s.next_c = s.f * c + s.i * s.g;
    return s;
}

/* An input at the row of `index` and at another column. One that is absent is zero, and a vector serves all
 * rows. */
static inline double in_column(const problem *p, int tensor, const int64_t *index, int64_t column) {
    if (p->tensors[tensor].dtype == UW_NO_DTYPE) return 0;
    int64_t own[UW_MAX_RANK];
    memcpy(own, index, sizeof own);
    own[p->tensors[tensor].rank - 1] = column;
    return input_at(p, tensor, own);
}

/* The state c is the tensor after `gates`. */
static inline void describe_cell(problem *p, int gates) {
    p->tensors[gates + 1] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    p->tensors[gates] = gates_for(p->tensors[gates + 1]);
    p->recipes[gates].spread = has_flavour(p, "saturated") ? 120 : 4;
    p->recipes[gates + 1].spread = 2;
}

/* The flavour "special" has three rows. */
static inline void plant_special_gates(problem *p, int gates) {
    if (!has_flavour(p, "special")) return;
    int64_t row = GATE_COUNT * p->shape[1];
    plant_values(p, gates, 0, row, INFINITY);
    plant_values(p, gates, row, row, -INFINITY);
    plant_values(p, gates, 2 * row + 1, 1, NAN);
}
