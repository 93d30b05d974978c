#include "../reference.h"
#include "activation_backward.h"

#include <float.h>

static void describe(problem *p) {
    describe_inputs(p, X);
    p->tensors[DY] = p->tensors[X];
    if (has_flavour(p, "only_dx")) p->unwanted = 1U << DUP;
    if (has_flavour(p, "only_dup")) p->unwanted = 1U << DX;
}

static void plant(problem *p) {
    if (has_flavour(p, "infinite_dy")) plant_values(p, DY, 0, p->shape[0], INFINITY);
}

static void build(const problem *p, void *const *arrays) { build_special_values(p, X, arrays[X]); }

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    curve c = curve_at(p, input_at(p, X, index));
    double dy = input_at(p, DY, index);
    if (p->output == DUP) return (expectation){dy * c.value, error_of(p, c) * fabs(dy * c.value)};
    if (p->options[KIND] == UW_ACTIVATION_SWIGLU) dy *= input_at(p, UP, index);
    if (c.slope == 0) return (expectation){0};
    double flushed =
        p->dtype == UW_BF16 ? 4 * FLT_MIN : 0; /* with GELU's exponential, which it is five times */
    return (expectation){dy * c.slope, error_of(p, c) * fabs(dy) * fmax(c.terms, fabs(c.slope)) + flushed};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 15 * (double)uw_count(&p->tensors[X]), .terms = 3};
}

static const case_line cases[] = {
    {""},
    {"3x0x5"},
    {"0..70", "kind=swiglu", .dtypes = BF16},
    {"?5000", "kind=gelu"},
    {"301", "kind=*"},
    {"700", "kind=*", .flavour = "tails"},
    {"300", "kind=*", .flavour = "far"},
    {"18", "kind=*", .flavour = "special", .dtypes = F32 | BF16},
    {"30", "kind=relu", .flavour = "infinite_dy"},
    {"30", "kind=hard_sigmoid", .flavour = "infinite_dy"},
    {"99", "kind=leaky_relu alpha=-0.3"},
    {"99", "kind=elu alpha=0.4"},
    {"99", "kind=softplus alpha=2.5 threshold=4"},
    {"3x37", "kind=swiglu", .flavour = "only_dx"},
    {"3x37", "kind=swiglu", .flavour = "only_dup"},
    {"3x2x40", "kind=swiglu", .dtypes = F32 | BF16, .every_view = true},
    {"65536", "kind=*", .flavour = "tails", .tier = LARGE},
    {"65535..65536x24", "kind=swiglu", .views = "padded", .tier = LARGE},
    {"32769x65544", "kind=gelu", .views = "dense,dense,repeated,dense", .dtypes = BF16, .tier = HUGE},
    {"67108864", "kind=gelu", .dtypes = BF16, .tier = SCOREBOARD},
    {"4096x14336", "kind=swiglu", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec activation_backward_spec = {
    .shape_form = "any shape",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "67108864",
    .simulator_shape = "65536",
    .describe = describe,
    .plant = plant,
    .build = build,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
