#include "../reference.h"
#include "lstm_cell_backward.h"

static void describe(problem *p) {
    describe_cell(p, GATES);
    if (!has_flavour(p, "no_dh")) p->tensors[DH] = p->tensors[C];
    if (!has_flavour(p, "last_step")) p->tensors[DNEXT_C] = p->tensors[C];
    if (has_flavour(p, "only_dgates")) p->unwanted = 1U << DC;
    if (has_flavour(p, "only_dc")) p->unwanted = 1U << DGATES;
}

static void plant(problem *p) { plant_special_gates(p, GATES); }

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    int64_t hidden = p->shape[p->rank - 1], column = index[p->rank - 1] % hidden;
    double gates[GATE_COUNT], c = in_column(p, C, index, column), dh = in_column(p, DH, index, column);
    for (int gate = 0; gate < GATE_COUNT; gate++)
        gates[gate] = in_column(p, GATES, index, gate * hidden + column);
    step s = step_of(gates, c);
    double t = tanh(s.next_c), d = in_column(p, DNEXT_C, index, column) + dh * s.o * (1 - t * t);
    double dgates[] = {d * s.g * s.i * (1 - s.i), d * c * s.f * (1 - s.f), d * s.i * (1 - s.g * s.g),
                       dh * t * s.o * (1 - s.o)};
    return (expectation){p->output == DC ? d * s.f : dgates[index[p->rank - 1] / hidden], CELL_ERROR};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 80 * (double)uw_count(&p->tensors[C]), .terms = 7};
}

static const case_line cases[] = {
    {"0x5"},
    {"5x0"},
    {"19"},
    {"2x1..70", .dtypes = BF16},
    {"?20x?200"},
    {"3x33", .flavour = "no_dh"},
    {"65x32", .flavour = "last_step"},
    {"65x32", .flavour = "only_dgates"},
    {"65x32", .flavour = "only_dc"},
    {"26x80", .flavour = "saturated"},
    {"86x24", .flavour = "special"},
    {"2x2x16", .dtypes = F32 | F16, .every_view = true},
    {"65535..65536x8", .tier = LARGE},
    {"2000x3584", .tier = LARGE},
    {"131073x4096", .views = "dense,dense,repeated", .dtypes = BF16, .tier = HUGE},
    {"8192x2048", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec lstm_cell_backward_spec = {
    .shape_form = "BATCHxHIDDEN",
    .least_rank = 1,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "8192x2048",
    .simulator_shape = "16x1024",
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
