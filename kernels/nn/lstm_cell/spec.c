#include "lstm_cell.h"
#include "reference.h"

static void describe(problem *p) {
    describe_cell(p, GATES);
    bool training = has_flavour(p, "training");
    if (training || has_flavour(p, "two_terms")) p->tensors[HIDDEN_GATES] = p->tensors[GATES];
    if (training || has_flavour(p, "bias"))
        p->tensors[BIAS] = uw_vector(NULL, p->dtype, GATE_COUNT * p->shape[p->rank - 1]);
    if (!training) p->unwanted = 1U << SUMMED;
}

static void plant(problem *p) { plant_special_gates(p, GATES); }

static double summed_at(const problem *p, const int64_t *index, int64_t column) {
    return in_column(p, GATES, index, column) + in_column(p, HIDDEN_GATES, index, column) +
           in_column(p, BIAS, index, column);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    int64_t hidden = p->shape[p->rank - 1], column = index[p->rank - 1];
    if (p->output == SUMMED) return (expectation){summed_at(p, index, column), CELL_ERROR};
    double gates[GATE_COUNT];
    for (int gate = 0; gate < GATE_COUNT; gate++) gates[gate] = summed_at(p, index, gate * hidden + column);
    step s = step_of(gates, input_at(p, C, index));
    return (expectation){p->output == H ? s.o * tanh(s.next_c) : s.next_c, CELL_ERROR};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 50 * (double)uw_count(&p->tensors[C]), .terms = 13};
}

static const case_line cases[] = {
    {"0x5"},
    {"5x0"},
    {"19", .flavour = "training"},
    {"2x1..70", .dtypes = BF16},
    {"?20x?200", .flavour = "two_terms"},
    {"2x3x32", .flavour = "bias"},
    {"3x781", .flavour = "training"},
    {"3x80", .flavour = "saturated"},
    {"3x24", .flavour = "special"},
    {"2x2x16", .flavour = "training", .dtypes = F32 | F16, .every_view = true},
    {"65535..65536x8", .flavour = "training", .tier = LARGE},
    {"2000x3584", .flavour = "training", .tier = LARGE},
    {"131073x4096", .dtypes = BF16, .tier = HUGE},
    {"8192x2048", .flavour = "two_terms", .dtypes = BF16, .tier = SCOREBOARD},
    {"64x1024", .flavour = "training", .dtypes = F32, .tier = SCOREBOARD},
    {NULL},
};

const spec lstm_cell_spec = {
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
    .exercise = {{"batch", "hidden"},
                 {"with i, f, g, o = gates[b][j], gates[b][hidden + j], gates[b][2 * hidden + j], gates[b][3 "
                  "* hidden + j]: "
                  "next_c[b][j] = sigmoid(f) * c[b][j] + sigmoid(i) * tanh(g), and h[b][j] = sigmoid(o) * "
                  "tanh(next_c[b][j])"}},
};
