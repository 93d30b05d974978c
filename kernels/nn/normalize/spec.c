#include "reference.h"

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    double y = broadcast_value(p, X, index) / divisor_for(p, measures_at(p, index, memos).norm);
    return (expectation){y, error_of_sum(p) * fabs(y)};
}

static const case_line cases[] = {
    NORMALIZE_CASES,
    {"524289x4100", .dtypes = BF16, .tier = HUGE},
    {"16384x4096", .dtypes = BF16, .tier = SCOREBOARD},
    {"32x64x16384", "norm=l1", .dtypes = F32, .tier = SCOREBOARD},
    {"33554432", "norm=frobenius", .dtypes = F32, .tier = SCOREBOARD},
    {NULL},
};

const spec normalize_spec = {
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
    .exercise = {{"rows", "columns"},
                 {[UW_NORM_L1] = "y[i][j] = x[i][j] / max(1e-12, the sum over c of |x[i][c]|)",
                  [UW_NORM_L2] = "y[i][j] = x[i][j] / max(1e-12, the root of the sum over c of x[i][c]^2)",
                  [UW_NORM_FROBENIUS] =
                      "y[i][j] = x[i][j] / max(1e-12, the root of the sum of all x[r][c]^2)"}},
};
