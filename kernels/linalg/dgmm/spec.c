#include "harness/spec.h"

#include "dgmm.h"

static int scaled_axis(const problem *p) { return p->rank - (p->options[SIDE] == UW_LEFT ? 2 : 1); }

static void describe(problem *p) {
    p->tensors[A] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    p->tensors[D] = uw_vector(NULL, p->dtype, p->shape[scaled_axis(p)]);
}

static void plant(problem *p) {
    if (!has_flavour(p, "special")) return;
    plant_values(p, D, 0, 1, NAN);
    plant_values(p, D, 2, 1, -INFINITY);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    double y = input_at(p, A, index) * input_at(p, D, index + scaled_axis(p));
    return (expectation){y, F32_ROUNDING * fabs(y)};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = (double)uw_count(&p->tensors[A]), .terms = 2};
}

static const case_line cases[] = {
    {"0x5", "side=*"},
    {"5x0", "side=*"},
    {"2x1..70", "side=*", .dtypes = BF16},
    {"?40x?60", "side=*"},
    {"3x781"},
    {"2x3x5x16", "side=*"},
    {"4x9", "side=*", .flavour = "special"},
    {"5x24", "side=*", .dtypes = F32, .every_view = true},
    {"2x3x8", .dtypes = F16, .every_view = true},
    {"65535..65536x2x8", "side=*", .tier = LARGE},
    {"32769x65544", .dtypes = BF16, .tier = HUGE},
    {"4096x4096", .dtypes = F32, .tier = SCOREBOARD},
    {NULL},
};

const spec dgmm_spec = {
    .shape_form = "ROWSxCOLUMNS",
    .least_rank = 2,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "4096x4096",
    .simulator_shape = "64x256",
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"rows", "columns"}, {"y[i][j] = d[i] * a[i][j]"}},
};
