#include "harness/spec.h"

#include "fused_linear.h"

/* A case's flavour is a list of words, which name its optional inputs. "heads8" makes heads of 8. */
static const char *word_of(const problem *p, const char *word) {
    return p->flavour ? strstr(p->flavour, word) : NULL;
}

static int64_t slots_of(const problem *p) { return (int64_t)(p->options[PAGES] * p->options[PAGE_SIZE]); }

static void describe(problem *p) {
    int64_t rows = p->shape[0], n = p->shape[1], k = p->shape[2];
    p->tensors[X] = uw_matrix(NULL, p->dtype, rows, k);
    p->tensors[WEIGHT] = uw_matrix(NULL, word_of(p, "fp8") ? UW_E4M3 : p->dtype, n, k);
    if (word_of(p, "fp8")) p->tensors[SCALES] = uw_matrix(NULL, UW_F32, n, 1);
    if (word_of(p, "norm")) p->tensors[NORM] = uw_vector(NULL, p->dtype, k);
    if (word_of(p, "bias")) p->tensors[BIAS] = uw_vector(NULL, p->dtype, n);
    if (word_of(p, "residual"))
        p->tensors[RESIDUAL] = uw_matrix(NULL, p->dtype, rows, p->options[GATED] != 0 ? n / 2 : n);
    if (!word_of(p, "heads")) return;
    int64_t head_dim = strtol(word_of(p, "heads") + strlen("heads"), NULL, 10);
    p->tensors[FREQUENCIES] = uw_vector(NULL, UW_F64, head_dim / 2);
    p->tensors[PLACES] = uw_matrix(NULL, UW_I32, rows, 2);
    p->recipes[FREQUENCIES].kind = p->recipes[PLACES].kind = GIVEN;
    if (word_of(p, "qk")) p->tensors[HEAD_NORMS] = uw_matrix(NULL, p->dtype, 2, head_dim);
    p->has_bad_data = word_of(p, "bad_slot");
}

/* Row r has position 131071 - 97 r. Its slot counts down from a seeded start, and every fifth row has none.
 */
static void build(const problem *p, void *const *arrays) {
    double *frequencies = arrays[FREQUENCIES];
    int32_t(*places)[2] = arrays[PLACES];
    if (!p->tensors[FREQUENCIES].dtype) return;
    int64_t pairs = p->tensors[FREQUENCIES].shape[0], slots = slots_of(p);
    for (int64_t i = 0; i < pairs; i++) frequencies[i] = pow(10000, -(double)i / (double)pairs);
    for (int64_t row = 0; row < p->shape[0]; row++) {
        places[row][POSITION] = (int32_t)(131071 - 97 * row);
        int64_t slot = ((int64_t)(p->recipes[PLACES].seed % slots) + slots - row % slots) % slots;
        places[row][SLOT] = row % 5 == 4 || row >= slots ? -1 : (int32_t)slot;
    }
    if (p->has_bad_data) places[0][SLOT] = (int32_t)slots;
}

static void plant(problem *p) {
    if (word_of(p, "nan")) plant_values(p, WEIGHT, p->shape[2] + 3, 1, NAN);
    if (!word_of(p, "special")) return;
    plant_values(p, WEIGHT, 0, 1, INFINITY);
    plant_values(p, X, uw_count(&p->tensors[X]) - 1, 1, NAN);
}

static double rstd_of(const problem *p, int64_t row, memo *memos) {
    memo *known = &memos[row % MEMO_SLOTS];
    if (known->key == row + 1) return known->values[0];
    double squares = 0;
    for (int64_t k = 0; k < p->shape[2]; k++) squares += pow(input_at(p, X, (int64_t[]){row, k}), 2);
    *known = (memo){row + 1, {1 / sqrt(squares / (double)p->shape[2] + p->options[EPS])}};
    return known->values[0];
}

/* The normalised x is rounded to its dtype, and those errors add up like a random walk. */
static expectation sum_at(const problem *p, int64_t row, int64_t column, memo *memos) {
    bool has_norm = p->tensors[NORM].dtype;
    double rstd = has_norm ? rstd_of(p, row, memos) : 1, sum = 0, squares = 0;
    for (int64_t k = 0; k < p->shape[2]; k++) {
        double x = input_at(p, X, (int64_t[]){row, k}) * (has_norm ? rstd * input_at(p, NORM, &k) : 1);
        double term = x * input_at(p, WEIGHT, (int64_t[]){column, k});
        sum += term;
        squares += term * term;
    }
    double scale = p->tensors[SCALES].dtype ? input_at(p, SCALES, (int64_t[]){column, 0}) : 1;
    double bias = p->tensors[BIAS].dtype ? input_at(p, BIAS, &column) : 0;
    double slack = 8 * F32_ROUNDING * (fabs(sum) + sqrt(squares * (1 + (double)p->shape[2] / 4)));
    if (has_norm) slack += (p->dtype == UW_BF16 ? 0x1p-8 : 0x1p-11) * 3 * sqrt(squares);
    return (expectation){scale * sum + bias, fabs(scale) * slack + 2 * F32_ROUNDING * fabs(bias)};
}

static expectation scaled(expectation e, double by) {
    return (expectation){e.value * by, e.slack * fabs(by)};
}

/* Element i of a head. `kind` is the output that the head goes to. */
static expectation head_at(const problem *p, int kind, int64_t row, int64_t head, int64_t i, memo *memos) {
    int64_t half = p->tensors[FREQUENCIES].shape[0], first = head * 2 * half, pair = i % half;
    if (kind == VALUES) return sum_at(p, row, first + i, memos);
    expectation two[2] = {sum_at(p, row, first + pair, memos), sum_at(p, row, first + pair + half, memos)};
    if (p->tensors[HEAD_NORMS].dtype) {
        double squares = 0, slacks = 0;
        for (int64_t j = 0; j < 2 * half; j++) {
            expectation other = sum_at(p, row, first + j, memos);
            squares += other.value * other.value, slacks += other.slack * other.slack;
        }
        double rstd = 1 / sqrt(squares / (double)(2 * half) + p->options[EPS]);
        for (int j = 0; j < 2; j++) {
            two[j].slack +=
                fabs(two[j].value) * (rstd * sqrt(slacks / (double)(2 * half)) + 8 * F32_ROUNDING);
            two[j] =
                scaled(two[j], rstd * input_at(p, HEAD_NORMS, (int64_t[]){kind == KEYS, pair + j * half}));
        }
    }
    double angle = input_at(p, PLACES, (int64_t[]){row, POSITION}) * input_at(p, FREQUENCIES, &pair);
    expectation a = scaled(two[0], i < half ? cos(angle) : sin(angle));
    expectation b = scaled(two[1], i < half ? -sin(angle) : cos(angle));
    return (expectation){a.value + b.value, a.slack + b.slack + 0x1p-19 * hypot(two[0].value, two[1].value)};
}

static expectation expect_in_cache(const problem *p, const int64_t *index, memo *memos) {
    const int64_t *cache = p->tensors[p->output].shape;
    int64_t head = p->shape[1] / cache[3] - (p->output == KEYS ? 2 : 1) * cache[1] + index[1];
    for (int64_t row = 0; row < p->shape[0]; row++)
        if (input_at(p, PLACES, (int64_t[]){row, SLOT}) == (double)(index[0] * cache[2] + index[2]))
            return head_at(p, p->output, row, head, index[3], memos);
    return (expectation){.kind = UNTOUCHED};
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    if (p->output != Y) return expect_in_cache(p, index, memos);
    if (p->tensors[FREQUENCIES].dtype) {
        int64_t head_dim = 2 * p->tensors[FREQUENCIES].shape[0];
        return head_at(p, Y, index[0], index[1] / head_dim, index[1] % head_dim, memos);
    }
    expectation y = sum_at(p, index[0], index[1], memos);
    if (p->options[GATED] != 0) { /* swish's slope is at most 1.1 */
        expectation up = sum_at(p, index[0], index[1] + p->shape[1] / 2, memos);
        double gate = y.value / (1 + exp(-y.value));
        y = (expectation){gate * up.value, 1.1 * y.slack * (fabs(up.value) + up.slack) +
                                               fabs(gate) * (up.slack + 0x1p-19 * fabs(up.value))};
    }
    double residual = p->tensors[RESIDUAL].dtype ? input_at(p, RESIDUAL, index) : 0;
    return (expectation){y.value + residual, y.slack + 2 * F32_ROUNDING * fabs(residual)};
}

static cost cost_of(const problem *p) {
    double sums = p->tensors[HEAD_NORMS].dtype ? (double)p->tensors[HEAD_NORMS].shape[1] + 2 : 2;
    return (cost){.flops = 2 * (double)p->shape[0] * (double)uw_count(&p->tensors[WEIGHT]),
                  .terms = 16 * sums * (double)p->shape[2]};
}

#define EARLY "settled=1 "

static const case_line cases[] = {
    {"0x16x16"},
    {"3x0x16", "gated=*", .dtypes = BF16},
    {"2x5x0", .flavour = "norm bias residual", .dtypes = BF16},
    {"0x24x16", .flavour = "heads8", .dtypes = BF16},
    {"1x1..9x16", .dtypes = BF16},
    {"1..9x10x8", EARLY "gated=1", .flavour = "norm", .dtypes = F16},
    {"2x3x1..17", .flavour = "norm", .dtypes = BF16},
    {"?8x?150x48", EARLY "f32_output=*", .flavour = "fp8 bias residual"},
    {"3x134x32", EARLY "gated=*", .flavour = "norm bias residual"},
    {"1x300x16", .flavour = "fp8 norm"},
    {"5x4x601", .dtypes = F16},
    {"2x4x601", .flavour = "fp8", .dtypes = BF16},
    {"17x6x79", "gated=*", .flavour = "fp8 norm", .dtypes = BF16},
    {"67x5x64", EARLY, .flavour = "residual", .dtypes = BF16},
    {"2x8x1168", "settled=*", .flavour = "norm", .dtypes = BF16},
    {"4x10x2112", .flavour = "fp8 norm", .dtypes = BF16},
    {"1x4x7200", EARLY, .dtypes = BF16},
    {"1x4x2064", EARLY, .flavour = "fp8", .dtypes = F16},
    {"2x8x32", .flavour = "special"},
    {"2x8x32", .flavour = "fp8 nan"},
    {"4..5x96x16", EARLY "kv_heads=2 pages=3 page_size=4", .flavour = "heads16 norm bias"},
    {"27x144x520", EARLY "pages=2", .flavour = "heads48", .dtypes = BF16},
    {"2x192x16", "page_size=2", .flavour = "heads64 fp8", .dtypes = BF16},
    {"2x180x16", "page_size=2", .flavour = "heads36", .dtypes = BF16},
    {"5x32x16", "page_size=8", .flavour = "heads8 qk norm"},
    {"2x48x16", "page_size=2", .flavour = "heads16 bad_slot", .dtypes = BF16},
    {"2x6x16", EARLY, .flavour = "norm residual", .dtypes = BF16, .every_view = true},
    {"2x12x16", "pages=2 page_size=2", "transposed", "heads4 qk bias fp8", BF16},
    {"1..2x3072x2048", EARLY "kv_heads=8 pages=4", .flavour = "heads64 norm bias", .dtypes = BF16,
     .tier = LARGE},
    {"40x1024x512", EARLY "kv_heads=2 pages=4", .flavour = "heads128 qk norm fp8", .tier = LARGE},
    {"4..5x9728x896", EARLY "gated=1", .flavour = "norm fp8", .tier = LARGE},
    {"64..65x2048x8192", EARLY, .flavour = "residual", .dtypes = BF16, .tier = LARGE},
    {"65536x35x79", .flavour = "norm", .dtypes = F16, .tier = LARGE},
    {"4..5x1048592x2064", EARLY "f32_output=1", .flavour = "fp8", .dtypes = BF16, .tier = HUGE},
    {"1x16384x2048", EARLY "gated=1", .flavour = "norm", .dtypes = BF16, .tier = SCOREBOARD},
    {"64x2048x8192", EARLY, .flavour = "residual", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec fused_linear_spec = {
    .shape_form = "ROWSxNxK",
    .least_rank = 3,
    .most_rank = 3,
    .gpu_shape = "4x16384x2048",
    .simulator_shape = "4x128x1024",
    .usual_dtype = UW_BF16,
    .uses_tensor_cores = true,
    .may_leave_poison = true,
    .describe = describe,
    .plant = plant,
    .build = build,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"rows", "n", "k"}, {"y[r][i] = the sum over j of x[r][j] * weight[i][j]"}},
};
