#include "kernels/linalg/trmm/reference.h"
#include "symm.h"

static void describe(problem *p) {
    p->tensors[A] = uw_matrix(NULL, p->dtype, p->shape[0], p->shape[0]);
    p->tensors[B] = uw_matrix(NULL, p->dtype, p->shape[0], p->shape[1]);
}

static void plant(problem *p) { spoil_far_corner(p, A, p->options[UPPER] != 0 ? UW_UPPER : UW_LOWER); }

static double term(const problem *p, const int64_t *index, int64_t k) {
    bool is_stored = (k > index[0]) == (p->options[UPPER] != 0);
    return (is_stored ? element_of(p, A, index[0], k) : element_of(p, A, k, index[0])) *
           element_of(p, B, k, index[1]);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    return sum_of_terms(p, index, term);
}

static cost cost_of(const problem *p) {
    double m = (double)p->shape[0];
    return (cost){2 * m * m * (double)p->shape[1], 2 * m};
}

static const case_line cases[] = {
    {"0..1x0..1"},
    {"31..33x5", "upper=*", .flavour = "nan", .dtypes = F32 | BF16},
    {"9x24", .dtypes = F32, .every_view = true},
    {"?100x?40", "upper=1", .dtypes = F32 | F16},
    {"1001x1003", "upper=*", .tier = LARGE},
    {"46341x8", .dtypes = BF16, .tier = HUGE},
    {"4096x4096", .dtypes = F32, .tier = SCOREBOARD},
    {NULL},
};

const spec symm_spec = {
    .shape_form = "MxN",
    .least_rank = 2,
    .most_rank = 2,
    .gpu_shape = "4096x4096",
    .simulator_shape = "128x128",
    .uses_tensor_cores = true,
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"m", "n"}, {"d[i][j] = the sum over p of a[max(i, p)][min(i, p)] * b[p][j]"}},
};
