#include "harness/spec.h"

#include "softmax_backward.h"

/* y is an input like any other: probabilities or their logarithms, but with no need to sum to 1. */
static void describe(problem *p) {
    p->tensors[DY] = p->tensors[Y] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    p->recipes[Y].spread = p->options[LOG] != 0 ? 4 : 0.25F;
    p->recipes[Y].centre = p->options[LOG] != 0 ? -4 : 0.25F;
}

static void plant(problem *p) {
    if (!has_flavour(p, "special")) return;
    plant_values(p, Y, 1, 100, p->options[LOG] != 0 ? -INFINITY : 0);
    plant_values(p, DY, uw_count(&p->tensors[DY]) - 1, 1, NAN);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    int axis = p->rank ? ((int)p->options[AXIS] + p->rank) % p->rank : 0;
    bool log = p->options[LOG] != 0;
    line dys = line_through(p, DY, index, axis), ys = line_through(p, Y, index, axis);
    int64_t key = offset_of(p, DX, index) - (p->rank ? index[axis] * p->tensors[DX].strides[axis] : 0) + 1;
    memo *known = &memos[key % MEMO_SLOTS];
    if (known->key != key) {
        *known = (memo){key};
        for (int64_t i = 0; i < dys.length; i++) {
            double term = value_on(dys, i) * (log ? 1 : value_on(ys, i));
            known->values[0] += term;
            known->values[1] += term * term;
        }
    }
    double dy = value_on(dys, index[axis]), y = value_on(ys, index[axis]), sum = known->values[0];
    double error = F32_ROUNDING * (32 + 4 * cbrt((double)dys.length)), scale = p->options[SCALE];
    double probability = log ? exp(y) : y, direct = log ? dy : y * dy;
    return (expectation){scale * (direct - probability * sum),
                         error * fabs(scale) *
                             (fabs(direct) + probability * (fabs(sum) + sqrt(known->values[1])))};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 4 * (double)uw_count(&p->tensors[DY]), .terms = 4};
}

static const case_line cases[] = {
    {"", "log=*"},
    {"0x5"},
    {"5x0"},
    {"2x1..70", .dtypes = F32 | BF16},
    {"3x781", "log=* scale=0.125"},
    {"2x3584", "log=*"},
    {"?40x?300"},
    {"?4x?30x?20", "axis=1 log=1"},
    {"2x9x32", "axis=-2 log=*"},
    {"3x2x136", .dtypes = F32 | BF16, .every_view = true},
    {"3x5x8", "axis=1", .dtypes = F16, .every_view = true},
    {"2x4095..4097", .dtypes = F32},
    {"2x33001", .dtypes = BF16, .views = "offset,dense,odd_pitch"},
    {"4x301", "log=*", .flavour = "special"},
    {"65535..65536x5", .dtypes = BF16, .tier = LARGE},
    {"300x50257", "log=*", .tier = LARGE},
    {"?9x?600000", .dtypes = F32 | BF16, .tier = LARGE},
    {"4x1000x1024", "axis=1", .tier = LARGE},
    {"262209x8200", .dtypes = BF16, .tier = HUGE},
    {"16384x4096", .dtypes = BF16, .tier = SCOREBOARD},
    {"2048x50257", "log=1", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec softmax_backward_spec = {
    .shape_form = "any shape",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "16384x4096",
    .simulator_shape = "64x1024",
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
