#include "../reference.h"

/* y = x / d, so dx = dy / d - (dy . x) / d^2 times the slope of d, which is flat below eps. */
static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    measures row = measures_at(p, index, memos);
    double x = broadcast_value(p, SAVED_X, index), divisor = divisor_for(p, row.norm);
    double slope = p->options[NORM] == UW_NORM_L1 ? (double)((x > 0) - (x < 0)) : x / divisor;
    if (row.norm < p->options[EPS]) slope = 0;
    double direct = broadcast_value(p, DY, index) / divisor,
           through_norm = row.dot / divisor / divisor * slope;

    /* dy is at most 1, so the terms of the dot product are no longer than x. */
    double error = error_of_sum(p) * (fabs(direct) + 3 * fabs(through_norm) + fabs(slope) / divisor);
    return (expectation){direct - through_norm, error};
}

static const case_line cases[] = {
    NORMALIZE_CASES,
    {"524289x4100", .dtypes = BF16, .views = "dense,repeated,dense", .tier = HUGE},
    {"16384x4096", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec normalize_backward_spec = {
    .shape_form = "any shape",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "16384x4096",
    .simulator_shape = "64x1024",
    .describe = describe_inputs,
    .plant = plant_inputs,
    .solve = solve,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
