#include "harness/spec.h"

#include "sample.h"

#define PICK(array, number) (array)[(number) % (sizeof(array) / sizeof *(array))]

static void give_each_row(problem *p, int tensor, uw_dtype dtype, float value) {
    p->tensors[tensor] = uw_vector(NULL, dtype, p->shape[0]);
    p->recipes[tensor].centre = value;
    p->recipes[tensor].spread = 0;
}

/* Half of the tokens have been seen. Some penalties are under 1, which favours those, or under 0. */
static void give_history(problem *p) {
    give_each_row(p, REPETITION_PENALTY, UW_F32, 1.25F);
    p->recipes[REPETITION_PENALTY].spread = 1.5F;
    give_each_row(p, LATEST, UW_I32, 0);
    use_integers(p, LATEST, -1, p->shape[1] + 2);
    if (flavour_includes(p, "latest")) return;
    p->tensors[SEEN] = uw_matrix(NULL, UW_I32, p->shape[0], (p->shape[1] + 31) / 32);
}

/* With no flavour, rows are greedy. "top_k" has a top-p as well. The rest give each row its own parameters.
 */
static void describe(problem *p) {
    p->tensors[LOGITS] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    p->recipes[LOGITS].spread = 8;
    if (flavour_includes(p, "penalty")) give_history(p);
    if (has_flavour(p, "greedy_ties")) use_integers(p, LOGITS, -40, 30);
    if (!p->flavour || flavour_includes(p, "greedy")) return;
    give_each_row(p, TEMPERATURE, UW_F32, 0.75F);
    give_each_row(p, TOP_P, UW_F32, 0.9F);
    give_each_row(p, SEED, UW_I64, 0);
    give_each_row(p, POSITION, UW_I32, 0);
    if (has_flavour(p, "top_p")) return;
    give_each_row(p, TOP_K, UW_I32, 0);
    use_integers(p, TOP_K, 50, 1);
    if (has_flavour(p, "top_k")) return;
    p->recipes[TEMPERATURE].kind = p->recipes[TOP_K].kind = p->recipes[TOP_P].kind = GIVEN;
    if (has_flavour(p, "ties")) use_integers(p, LOGITS, -2, 3);
    if (has_flavour(p, "rising")) {
        use_integers(p, LOGITS, -8, 16);
        p->recipes[LOGITS].kind = ASCENDING;
    }
}

/* The lists' lengths share no factor, so the rows go through every combination. */
static void build(const problem *p, void *const *arrays) {
    static const float temperatures[] = {1, 0.02F, 3, 0.5F, 0, 1, INFINITY, 0.2F, 1e-30F, 8, NAN},
                       top_ps[] = {0.5F, 0.9F, 1, 0.05F, 0.3F, 0, NAN};
    static const int32_t top_ks[] = {0, 5, 0, 2, -1, 40, 0, 7, 1, 3, 0, 700, INT32_MAX};
    if (p->recipes[TOP_K].kind != GIVEN) return;
    for (int64_t row = 0; row < p->shape[0]; row++) {
        uint64_t number = row + p->shape[1] + p->recipes[TOP_K].seed % 1024;
        ((float *)arrays[TEMPERATURE])[row] = PICK(temperatures, number);
        ((int32_t *)arrays[TOP_K])[row] = PICK(top_ks, number);
        ((float *)arrays[TOP_P])[row] = PICK(top_ps, number);
    }
}

static void plant(problem *p) {
    int64_t n = p->shape[1];
    if (has_flavour(p, "masked")) {
        plant_values(p, LOGITS, 0, n - 3, -INFINITY);
        plant_values(p, LOGITS, n, n, -INFINITY);
        plant_values(p, LOGITS, 2 * n + 2, n - 2, -INFINITY);
    } else if (has_flavour(p, "special")) {
        plant_values(p, LOGITS, n / 2, 2, INFINITY);
        plant_values(p, LOGITS, n + 1, 1, INFINITY);
        plant_values(p, LOGITS, 2 * n - 3, 2, -NAN);
    } else if (has_flavour(p, "ties")) {
        plant_values(p, LOGITS, 0, 3, -0.0F);
    }
}

typedef struct {
    double logit;
    uint32_t token;
} candidate;

static int best_first(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    if (!isnan(a->logit) != !isnan(b->logit)) return isnan(a->logit) ? -1 : 1;
    if (a->logit > b->logit || a->logit < b->logit) return a->logit > b->logit ? -1 : 1;
    return a->token < b->token ? -1 : 1;
}

/* The noise, as the lesson defines it. `scramble` multiplies by GOLDEN first, which its inverse undoes. */
static double gumbel(uint64_t seed, uint32_t position, uint32_t token) {
    const uint64_t GOLDEN = 0x9E3779B97F4A7C15U, INVERSE = 0xF1DE83E19937733DU;
    uint64_t key = scramble((scramble((seed + GOLDEN) * INVERSE) + GOLDEN * position) * INVERSE);
    uint32_t x = token * 0x9E3779B9U + (uint32_t)key;
    x = (x ^ x >> 16) * 0x85EBCA6BU;
    x = (x ^ x >> 13 ^ (uint32_t)(key >> 32)) * 0xC2B2AE35U;
    return -log(-log1p(-((x ^ x >> 16) + 0.5) * 0x1p-32));
}

/* Of sorted candidates. If rounding could change the winner, any token will do. */
static expectation draw(const problem *p, int64_t row, const candidate *sorted, double temperature) {
    const double DOUBT = 1e-4; /* in the noise, and in a share */
    int64_t n = p->shape[1], top_k = p->tensors[TOP_K].dtype ? (int64_t)input_value(p, TOP_K, row) : 0;
    int64_t count = top_k > 0 && top_k < n ? top_k : n;
    uint64_t seed = input_element(p, SEED, row).words[0], position = input_element(p, POSITION, row).words[0];
    double top_p = input_value(p, TOP_P, row), total = 0, above = 0;
    for (int64_t i = 0; i < count; i++) total += exp((sorted[i].logit - sorted[0].logit) / temperature);

    double best = -INFINITY, rival = -INFINITY, winner = 0;
    for (int64_t i = 0; i < count; i++) {
        double room = i > 0 && top_p < 1 ? top_p - above / total : 1;
        if (room < -DOUBT) break;
        double score = sorted[i].logit + temperature * gumbel(seed, position, sorted[i].token);
        rival = fmax(rival, room > DOUBT ? fmin(score, best) : score);
        if (room > DOUBT && score > best) {
            best = score;
            winner = sorted[i].token;
        }
        above += exp((sorted[i].logit - sorted[0].logit) / temperature);
    }
    bool is_clear = best - rival > DOUBT * temperature + 4 * F32_ROUNDING * fabs(best);
    return is_clear ? (expectation){winner} : (expectation){(double)(n - 1) / 2, (double)(n - 1) / 2};
}

static double penalised(const problem *p, int64_t row, int64_t token, double logit) {
    double penalty = p->tensors[REPETITION_PENALTY].dtype ? input_value(p, REPETITION_PENALTY, row) : 0;
    if (penalty <= 0) return logit;
    int64_t word = p->tensors[SEEN].dtype ? (int64_t)input_at(p, SEEN, (int64_t[]){row, token / 32}) : 0;
    if (!(word >> token % 32 & 1) && input_value(p, LATEST, row) != (double)token) return logit;
    return number_in(nearest_element((float)(logit < 0 ? logit * penalty : logit / penalty), p->dtype),
                     p->dtype);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    line logits = line_through(p, LOGITS, (int64_t[]){*index, 0}, 1);
    candidate *all = allocate(logits.length, sizeof *all), *top = all;
    for (int64_t i = 0; i < logits.length; i++) {
        all[i] = (candidate){penalised(p, *index, i, value_on(logits, i)), i};
        if (best_first(&all[i], top) < 0) top = &all[i];
    }
    expectation token = {top->token};
    double temperature = p->tensors[TEMPERATURE].dtype ? input_value(p, TEMPERATURE, *index) : 0;
    if (temperature > 1e-20F && isfinite(top->logit)) {
        qsort(all, logits.length, sizeof *all, best_first);
        token = draw(p, *index, all, fmin(temperature, 1e20));
    }
    free(all);
    return token;
}

static cost cost_of(const problem *p) { return (cost){.terms = (double)p->shape[1]}; }

static const case_line cases[] = {
    {"0x5", .flavour = "mixed", .dtypes = F32},
    {"2x1..70", .flavour = "mixed", .dtypes = BF16},
    {"3x781"},
    {"8x1100", .flavour = "greedy_ties"},
    {"40x100", .flavour = "mixed", .dtypes = F32},
    {"13x1100", .flavour = "mixed"},
    {"13x1024", .flavour = "ties", .dtypes = BF16},
    {"4x1025..1027", .flavour = "masked", .dtypes = F16},
    {"2x600..603", .flavour = "special", .dtypes = F32},
    {"13x3584", .flavour = "rising", .dtypes = F32},
    {"2x20", .flavour = "top_k", .dtypes = F32, .every_view = true},
    {"40x1..3", .flavour = "greedy penalty latest", .dtypes = F32},
    {"6x31..33", .flavour = "greedy penalty"},
    {"4x2100", .flavour = "mixed penalty", .dtypes = BF16},
    {"3x40", .flavour = "greedy penalty", .dtypes = F32, .every_view = true},
    {"1x27000", .flavour = "top_k", .dtypes = BF16},
    {"3x2048", .flavour = "top_k", .dtypes = F32, .tier = LARGE, .every_view = true},
    {"1001x5000", .flavour = "mixed", .tier = LARGE},
    {"91x151936", .flavour = "mixed", .dtypes = F32, .tier = LARGE},
    {"91x151936", .flavour = "mixed penalty", .tier = LARGE},
    {"91x50257", .flavour = "ties", .dtypes = BF16, .tier = LARGE},
    {"26x600001", .flavour = "rising", .dtypes = F16, .tier = LARGE},
    {"65535..65536x3", .flavour = "mixed", .dtypes = BF16, .tier = LARGE},
    {"16800x128256", .dtypes = BF16, .tier = HUGE},
    {"1x128256", .dtypes = F32, .tier = SCOREBOARD, .label = "f32 1x128256 greedy"},
    {"256x128256", .dtypes = F32, .tier = SCOREBOARD, .label = "f32 256x128256 greedy"},
    {"1x128256", .flavour = "top_k", .dtypes = F32, .tier = SCOREBOARD, .label = "f32 1x128256 k50 p0.9"},
    {"64x128256", .flavour = "top_p", .dtypes = F32, .tier = SCOREBOARD, .label = "f32 64x128256 p0.9"},
    {NULL},
};

const spec sample_spec = {
    .shape_form = "ROWSxVOCABULARY",
    .least_rank = 2,
    .most_rank = 2,
    .gpu_shape = "64x128256",
    .simulator_shape = "2x4096",
    .describe = describe,
    .plant = plant,
    .build = build,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"rows", "vocabulary"}, {"tokens[r] = the column of the first greatest of logits[r]"}},
};
