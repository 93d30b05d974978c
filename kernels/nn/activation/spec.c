#include "activation.h"
#include "reference.h"

static void describe(problem *p) { describe_inputs(p, X); }

static void plant(problem *p) {
    if (!has_flavour(p, "infinite")) return;
    plant_values(p, X, 0, 1, INFINITY);
    plant_values(p, X, 1, 1, -INFINITY);
    plant_values(p, X, 2, 1, NAN);
    plant_values(p, X, 3, 1, -65504);
}

static void build(const problem *p, void *const *arrays) { build_special_values(p, X, arrays[X]); }

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    curve c = curve_at(p, input_at(p, X, index));
    double y = c.value * (p->options[KIND] == UW_ACTIVATION_SWIGLU ? input_at(p, UP, index) : 1);
    return (expectation){y, error_of(p, c) * fabs(y)};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 10 * (double)uw_count(&p->tensors[X]), .terms = 2};
}

static const case_line cases[] = {
    {""},
    {"3x0x5"},
    {"0..70", "kind=gelu", .dtypes = F32 | BF16},
    {"?5000", "kind=swiglu"},
    {"301", "kind=*"},
    {"700", "kind=*", .flavour = "tails"},
    {"300", "kind=*", .flavour = "far"},
    {"200", "kind=*", .flavour = "small"},
    {"18", "kind=*", .flavour = "special", .dtypes = F32 | BF16},
    {"9", "kind=*", .flavour = "infinite", .dtypes = F16},
    {"99", "kind=leaky_relu alpha=-0.3"},
    {"99", "kind=elu alpha=0.4"},
    {"99", "kind=softplus alpha=2.5 threshold=4"},
    {"99", "kind=softplus alpha=-0.5", .flavour = "far"},
    {"2x3x2x1x2x3x2x5", "kind=tanh", .views = "dense,transposed"},
    {"5x1..20", "kind=swiglu", .views = "dense,padded", .dtypes = F16},
    {"3x781", "kind=swiglu", .views = "padded"},
    {"3x2x40", "kind=swiglu", .dtypes = F32 | BF16, .every_view = true},
    {"65536", "kind=*", .flavour = "tails", .tier = LARGE},
    {"65535..65536x24", "kind=swiglu", .views = "padded", .tier = LARGE},
    {"20000003", "kind=gelu", .tier = LARGE},
    {"2147483659", "kind=gelu", .dtypes = BF16, .tier = HUGE},
    {"134217728", "kind=gelu", .dtypes = BF16, .tier = SCOREBOARD},
    {"67108864", "kind=gelu", .dtypes = F32, .tier = SCOREBOARD},
    {"4096x14336", "kind=swiglu", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec activation_spec = {
    .shape_form = "any shape",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "134217728",
    .simulator_shape = "65536",
    .describe = describe,
    .plant = plant,
    .build = build,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"n"},
                 {"y[i] = max(x[i], 0), and NaN stays NaN",
                  "y[i] = x[i] if it is positive, or else 0.01 * x[i]",
                  "y[i] = x[i] if it is positive, or else exp(x[i]) - 1, accurate near zero",
                  "y[i] = 1.05070099 * x[i] if it is positive, or else 1.75809934 * expm1(x[i])",
                  "y[i] = x[i] * (1 + erf(x[i] / sqrt(2))) / 2, accurate in the tail, 0 at -inf",
                  "y = x * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))) / 2, accurate in the tail, 0 at -inf",
                  "y[i] = 1 / (1 + exp(-x[i]))",
                  "y[i] = (x[i] + 3) / 6, clamped to [0, 1], and NaN stays NaN", "y[i] = tanh(x[i])",
                  "y[i] = log(1 + exp(x[i])), without overflow or cancellation",
                  "y[i] = x[i] / (1 + exp(-x[i])), even where exp overflows, and 0 at -inf",
                  "y[i] = up[i] * x[i] / (1 + exp(-x[i])), even where exp overflows, and 0 at -inf"}},
};
