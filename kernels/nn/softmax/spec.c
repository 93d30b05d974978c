#include "harness/spec.h"

#include "softmax.h"

/* As in attention, "boolean" and "additive" masks lack the leading axes, and "padding" has only keys and
 * batches. */
static void describe_mask(problem *p) {
    bool padding = has_flavour(p, "padding"), additive = has_flavour(p, "additive");
    if (!padding && !additive && !has_flavour(p, "boolean")) return;
    int skipped = padding ? 0 : p->rank - 2;
    p->tensors[MASK] = uw_dense(NULL, additive ? p->dtype : UW_BOOL, p->rank - skipped, p->shape + skipped);
    for (int i = 1; padding && i < p->rank - 1; i++) p->tensors[MASK].shape[i] = 1;
}

static void describe(problem *p) {
    describe_mask(p);
    p->tensors[X] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    p->recipes[X].spread = has_flavour(p, "wide") ? 60000 : 5;
    if (has_flavour(p, "low")) p->recipes[X].centre = -51000;
    if (has_flavour(p, "high")) p->recipes[X].centre = 100; /* exp would overflow */
}

/* These flavours have at least four rows, and masks two. */
static void plant(problem *p) {
    int64_t length = p->rank ? p->shape[p->rank - 1] : 1;
    if (has_flavour(p, "masked")) {
        plant_values(p, X, 0, length - 1, -INFINITY);
        plant_values(p, X, length + 1, length - 1, -INFINITY);
        plant_values(p, X, 2 * length, length, -INFINITY); /* the whole row: NaN, as in PyTorch */
    }
    if (has_flavour(p, "additive")) plant_values(p, MASK, length, length, -INFINITY);
    if (has_flavour(p, "boolean")) plant_values(p, MASK, length, length, 0);
    if (has_flavour(p, "special")) {
        plant_values(p, X, length / 2, 1, NAN);
        plant_values(p, X, 3 * length - 1, 1, INFINITY);
    }
}

enum { COUNTED_ROW = 1 << 20 };

typedef struct {
    line x, mask; /* the mask's recipe is NULL if there is none */
    double scale;
} scores;

static scores scores_through(const problem *p, const int64_t *index, int axis) {
    scores row = {.x = line_through(p, X, index, axis), .scale = (float)p->options[SCALE]};
    const uw_tensor *mask = &p->tensors[MASK];
    if (mask->dtype == UW_NO_DTYPE) return row;
    row.mask = (line){&p->recipes[MASK], p->starts[MASK]};
    for (int i = 0, in_x = p->rank - mask->rank; i < mask->rank; i++, in_x++) {
        int64_t stride = mask->shape[i] == 1 ? 0 : mask->strides[i];
        if (in_x == axis)
            row.mask.stride = stride;
        else
            row.mask.first += index[in_x] * stride;
    }
    return row;
}

static inline double score_at(const scores *row, int64_t i) {
    double scaled = value_on(row->x, i) * row->scale;
    if (!row->mask.recipe) return scaled;
    if (row->mask.recipe->dtype != UW_BOOL) return scaled + value_on(row->mask, i);
    return integer_at(row->mask.recipe, row->mask.first + i * row->mask.stride) ? scaled : -INFINITY;
}

/* A row of billions has few different values, if they are bf16. Counting them saves nearly every exp. */
static void measure_by_counting(line row, int64_t key, memo *into) {
    enum { VALUES = 1 << 16 };
    int64_t *counts = allocate(VALUES, sizeof *counts);
#pragma omp parallel for reduction(+ : counts[:VALUES])
    for (int64_t i = 0; i < row.length; i++) {
        float value = (float)value_on(row, i);
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        counts[bits >> 16]++;
    }
    double max = -INFINITY, sum = 0;
    for (uint64_t bits = 0; bits < VALUES; bits++)
        if (counts[bits]) max = fmax(max, number_in((element){{bits}}, UW_BF16));
    for (uint64_t bits = 0; bits < VALUES; bits++)
        if (counts[bits]) sum += (double)counts[bits] * exp(number_in((element){{bits}}, UW_BF16) - max);
    free(counts);
    *into = (memo){key, {max, sum}};
}

static void measure_row(const scores *row, int64_t key, memo *into) {
    if (row->x.length > COUNTED_ROW && row->x.recipe->dtype == UW_BF16 && !row->mask.recipe &&
        row->scale == 1) {
        measure_by_counting(row->x, key, into);
        return;
    }
    double max = -INFINITY, sum = 0;
#pragma omp parallel for reduction(max : max) if (row->x.length > LONG_LINE)
    for (int64_t i = 0; i < row->x.length; i++) {
        double x = score_at(row, i);
        if (x > max) max = x;
    }
#pragma omp parallel for reduction(+ : sum) if (row->x.length > LONG_LINE)
    for (int64_t i = 0; i < row->x.length; i++) sum += exp(score_at(row, i) - max);
    *into = (memo){key, {max, sum}};
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    int axis = p->rank ? ((int)p->options[AXIS] + p->rank) % p->rank : 0;
    scores row = scores_through(p, index, axis);
    int64_t key = line_through(p, Y, index, axis).first + 1;
    memo *known = &memos[key % MEMO_SLOTS];
    if (known->key != key) measure_row(&row, key, known);
    if (row.mask.recipe && known->values[0] == -INFINITY)
        return (expectation){p->options[LOG] != 0 ? -INFINITY : 0};

    /* The error of the sum, and that of an exponent, which grows with its size. */
    double below = score_at(&row, index[axis]) - known->values[0], sum = known->values[1];
    double error =
        F32_ROUNDING * (32 + 4 * cbrt((double)row.x.length) + (isinf(below) ? 0 : 4 * fabs(below)));
    if (p->any_order)
        error += F32_ROUNDING * (double)row.x.length / 64; /* a running sum drops its smallest terms */
    if (p->options[LOG] != 0) return (expectation){below - log(sum), error};
    return (expectation){exp(below) / sum, error * exp(below) / sum};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 5 * (double)uw_count(&p->tensors[X]), .terms = 3};
}

static const case_line cases[] = {
    {"", "log=*"},
    {"0x5"},
    {"5x0"},
    {"2x1..70", .dtypes = F32 | BF16},
    {"1..20x3", "axis=0", .dtypes = F16},
    {"3x781", "log=*"},
    {"2x3584", "log=*"},
    {"?40x?300"},
    {"?4x?30x?20", "axis=1 log=1"},
    {"2x9x32", "axis=-2 log=*"},
    {"2x1x2x3x1x2x5x2", "axis=3", .views = "dense,transposed"},
    {"3x2x136", .dtypes = F32 | BF16, .every_view = true},
    {"3x5x8", "axis=1", .dtypes = F16, .every_view = true},
    {"2x8191..8193", .dtypes = F32},
    {"2x33001", .dtypes = BF16, .views = "offset,dense"},
    {"500x9", .dtypes = F32},
    {"2x20011", "log=1", .dtypes = F32},
    {"4x301", "log=*", .flavour = "masked"},
    {"4x9001", .flavour = "masked", .dtypes = F32},
    {"4x16", "axis=0 log=*", .flavour = "masked"},
    {"4x301", "log=*", .flavour = "special"},
    {"2x301", "log=*", .flavour = "low"},
    {"2x301", "log=*", .flavour = "high"},
    {"2x301", "log=*", .flavour = "wide"},
    {"3x781", "scale=-0.7 log=*"},
    {"2x3x1..20", "scale=0.125", .flavour = "boolean", .dtypes = BF16},
    {"2x2x3x136", "log=*", .flavour = "boolean"},
    {"2x3x301", "scale=0.3 log=*", .flavour = "additive"},
    {"2x3x40", .flavour = "additive", .dtypes = F16, .every_view = true},
    {"2x3x40", .flavour = "boolean", .dtypes = F32, .every_view = true},
    {"3x2x2x72", .flavour = "padding"},
    {"4x5x6", "axis=0", .flavour = "additive"},
    {"4x5x6", "axis=1", .flavour = "boolean"},
    {"2x9001", .flavour = "boolean", .dtypes = BF16},
    {"3x5x70001", "scale=0.125", .flavour = "additive", .dtypes = F16, .tier = LARGE},
    {"65535..65536x5", .tier = LARGE},
    {"65535..65536x2x2", "axis=1", .dtypes = F32, .tier = LARGE},
    {"300x50257", "log=*", .tier = LARGE},
    {"3x151936", .dtypes = BF16, .tier = LARGE, .every_view = true},
    {"?9x?600000", .dtypes = F32 | BF16, .tier = LARGE},
    {"4x1000x1024", "axis=1", .tier = LARGE},
    {"669x128x50259", .dtypes = BF16, .tier = HUGE},
    {"2147483647", .dtypes = BF16, .tier = HUGE},
    {"33x130000008", "axis=0", .dtypes = BF16, .tier = HUGE},
    {"16384x4096", .dtypes = BF16, .tier = SCOREBOARD},
    {"512x131072", .dtypes = BF16, .tier = SCOREBOARD},
    {"4096x50257", .dtypes = BF16, .tier = SCOREBOARD},
    {"4x151936", .dtypes = BF16, .tier = SCOREBOARD},
    {"200000x197", .dtypes = F16, .tier = SCOREBOARD},
    {"4096x10000", "log=1", .dtypes = F32, .tier = SCOREBOARD},
    {"32x150x16384", "axis=1", .dtypes = F32, .tier = SCOREBOARD},
    {"64x1024x1024", "scale=0.125", .flavour = "boolean", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec softmax_spec = {
    .shape_form = "any shape",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "16384x4096",
    .simulator_shape = "64x1024",
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise =
        {{"rows", "columns"},
         {"y[i][j] = exp(x[i][j]) / the sum over c of exp(x[i][c]), even where exp overflows or x is -inf"}},
};
