#include "moe.h"
#include "reference.h"

/* Beside the router's words, a flavour may ask for "fp8" experts, 16-bit "halves" as logits, the "saved"
 * outputs, and "given" experts, some of which are "bad". */

static moe_sizes sizes_of(const problem *p) { return sizes_of_moe(p->tensors, p->options); }

static void describe_matrices(problem *p, int values, int scales, int64_t n, int64_t k) {
    bool fp8 = flavour_includes(p, "fp8");
    int64_t experts = p->shape[EXPERTS];
    p->tensors[values] = uw_dense(NULL, fp8 ? UW_E4M3 : p->dtype, 3, (int64_t[]){experts, n, k});
    p->recipes[fp8 ? scales : values].spread = 4 / sqrtf((float)k + 1); /* keeps the sums near 1 */
    int64_t blocks[] = {experts, (n + SCALE_BLOCK - 1) / SCALE_BLOCK, (k + SCALE_BLOCK - 1) / SCALE_BLOCK};
    if (fp8) p->tensors[scales] = uw_dense(NULL, UW_F32, 3, blocks);
}

static void describe(problem *p) {
    const int64_t *s = p->shape;
    p->tensors[X] = uw_matrix(NULL, p->dtype, s[TOKENS], s[WIDTH]);
    p->tensors[LOGITS] =
        uw_matrix(NULL, flavour_includes(p, "halves") ? p->dtype : UW_F32, s[TOKENS], s[EXPERTS]);
    describe_matrices(p, GATE_UP, GATE_UP_SCALES, 2 * s[HIDDEN], s[WIDTH]);
    describe_matrices(p, DOWN, DOWN_SCALES, s[WIDTH], s[HIDDEN]);
    if (flavour_includes(p, "given"))
        p->tensors[GIVEN_EXPERTS] = uw_matrix(NULL, UW_I32, s[TOKENS], (int64_t)p->options[TOP_K]);
    p->recipes[LOGITS].kind = p->recipes[GIVEN_EXPERTS].kind = GIVEN;
    p->unwanted = flavour_includes(p, "saved")
                      ? 0
                      : 1 << PRE | (flavour_includes(p, "routing") ? 0 : 1 << CHOSEN | 1 << WEIGHTS);
    p->has_bad_data = flavour_includes(p, "bad");
    require(p, (double)s[EXPERTS] >= p->options[TOP_K], "a token would have an expert twice");
    require(p, !p->has_bad_data || s[TOKENS] > 1, "the bad experts are token 1's");
    require(p, p->tier != LARGE || p->options[ROUND_TO] == 0 || s[TOKENS] * s[TOKENS] * s[EXPERTS] < 1 << 26,
            "the reference of token rounding, which is quadratic, would take too long");
    double filled = 2 * ((double)s[TOKENS] - 1) * p->options[TOP_K] / 3; /* see `choose` */
    require(p, p->options[MOST_PAIRS] == 0 || filled <= p->options[MOST_PAIRS], "too many slots are filled");
}

/* Every third slot that is given is empty, and so are all of token 1's. */
static void choose(const problem *p, int64_t token, const double *logits, int32_t *chosen) {
    int64_t k = (int64_t)p->options[TOP_K], multiple = (int64_t)p->options[ROUND_TO];
    if (!flavour_includes(p, "given")) {
        top_k_of(logits, p->shape[EXPERTS], k, chosen);
        if (multiple) round_choice(p, LOGITS, token, k, (uw_scoring)p->options[SCORING], multiple, chosen);
        return;
    }
    for (int64_t slot = 0; slot < k; slot++) {
        uint64_t expert = scramble(p->recipes[GIVEN_EXPERTS].seed + token) / 2 + slot;
        chosen[slot] = token == 1 || (token + slot) % 3 == 2 ? -1 : (int32_t)(expert % p->shape[EXPERTS]);
    }
}

static void build(const problem *p, void *const *arrays) {
    build_logits(p, LOGITS, arrays[LOGITS]);
    if (!flavour_includes(p, "given")) return;
    int32_t *given = arrays[GIVEN_EXPERTS];
    int64_t slots = sizes_of(p).slots;
    for (int64_t token = 0; token < p->shape[TOKENS]; token++) choose(p, token, NULL, given + token * slots);
    if (flavour_includes(p, "bad_twice")) given[2] = given[0];
    if (flavour_includes(p, "bad_range")) given[slots] = (int32_t)p->shape[EXPERTS], given[slots + 1] = -2;
}

static void plant(problem *p) {
    if (flavour_includes(p, "nan_weight")) plant_values(p, DOWN, 0, 1, NAN);
    if (flavour_includes(p, "nan_token")) plant_values(p, X, p->shape[WIDTH], 1, NAN);
}

/* The pairs are listed only for `pre`: a loop over experts, each of which takes its tokens in turn. */
typedef struct {
    int32_t expert, token; /* the token is -1 for padding */
} pair;

static void *solve(const problem *p) {
    moe_sizes s = sizes_of(p);
    if (!p->tensors[PRE].dtype) return NULL;
    int32_t *chosen = allocate(s.tokens * s.slots, sizeof *chosen);
    for (int64_t token = 0; token < s.tokens; token++) {
        double logits[UW_MOE_MOST_EXPERTS];
        logits_of_token(p, LOGITS, token, logits);
        choose(p, token, logits, chosen + token * s.slots);
    }
    pair *pairs = allocate(s.rows, sizeof *pairs);
    int64_t row = 0;
    for (int32_t expert = 0; expert < s.experts; expert++) {
        for (int64_t i = 0; i < s.tokens * s.slots; i++)
            if (chosen[i] == expert) pairs[row++] = (pair){expert, (int32_t)(i / s.slots)};
        while (row % UW_MOE_ROW_MULTIPLE) pairs[row++] = (pair){expert, -1};
    }
    while (row < s.rows) pairs[row++] = (pair){-1, -1};
    free(chosen);
    return pairs;
}

static double rounding_of(const problem *p) { return p->dtype == UW_BF16 ? 0x1p-8 : 0x1p-11; }

/* A row of an expert's matrix times `values`. Their errors add up like a random walk, and so do those of e4m3
 * weights that are rounded after scaling. The sum is then rounded. */
static expectation product(const problem *p, int matrices, int64_t expert, int64_t row,
                           const expectation *values) {
    int scales = matrices == DOWN ? DOWN_SCALES : GATE_UP_SCALES;
    bool fp8 = p->tensors[scales].dtype;
    line weights = line_through(p, matrices, (int64_t[]){expert, row, 0}, 2);
    double sum = 0, squares = 0, slacks = 0, scale = 1;
    for (int64_t k = 0; k < weights.length; k++) {
        if (fp8 && k % SCALE_BLOCK == 0)
            scale = input_at(p, scales, (int64_t[]){expert, row / SCALE_BLOCK, k / SCALE_BLOCK});
        double weight = scale * value_on(weights, k), term = weight * values[k].value;
        sum += term;
        squares += term * term;
        slacks += weight * weight * values[k].slack * values[k].slack;
    }
    double walk = 8 * F32_ROUNDING * sqrt(1 + (double)weights.length) + (fp8 ? 3 * rounding_of(p) : 0);
    if (p->options[FP8_PRODUCTS] != 0) walk = 0x1p-10 * sqrt(SCALE_BLOCK); /* Hopper cuts FP8 terms short */
    return (expectation){sum, walk * sqrt(squares) + 2 * sqrt(slacks) + rounding_of(p) * fabs(sum) + 0x1p-24};
}

/* The rounding of exact values is known. That of the others may go either way, and joins their slack. */
static void round_to_fp8(expectation *values, int64_t length, bool are_exact) {
    for (int64_t first = 0; first < length; first += SCALE_BLOCK) {
        int64_t end = first + SCALE_BLOCK < length ? first + SCALE_BLOCK : length;
        double largest = 0;
        for (int64_t k = first; k < end; k++) largest = fmax(largest, fabs(values[k].value));
        float scale = largest > 0 ? (float)(largest / 448) : 1;
        for (expectation *e = values + first; e < values + end; e++) {
            double quotient = (float)e->value / scale, step = exp2(fmax(logb(quotient), -6) - 3);
            if (are_exact)
                e->value = nearbyint(quotient / step) * step * scale;
            else
                e->slack += step / 2 * scale;
        }
    }
}

/* What all of a token's outputs share. A thread keeps that of the last token that it was asked about. */
typedef struct {
    int32_t chosen[UW_MOE_MOST_SLOTS];
    double weights[UW_MOE_MOST_SLOTS];
    expectation values[]; /* x, and then the hidden values for each slot */
} token_state;

static void activate(const problem *p, int32_t expert, const expectation *x, expectation *hidden) {
    for (int64_t j = 0; j < p->shape[HIDDEN]; j++) {
        expectation gate = product(p, GATE_UP, expert, j, x),
                    up = product(p, GATE_UP, expert, p->shape[HIDDEN] + j, x);
        double swish = gate.value / (1 + exp(-gate.value)),
               value = swish * up.value; /* its slope is under 1.1 */
        hidden[j] = (expectation){value, 1.1 * gate.slack * (fabs(up.value) + up.slack) +
                                             fabs(swish) * up.slack + rounding_of(p) * fabs(value) + 0x1p-24};
    }
    if (p->options[FP8_PRODUCTS] != 0) round_to_fp8(hidden, p->shape[HIDDEN], false);
}

static const token_state *state_of(const problem *p, int64_t token, memo *last) {
    static _Thread_local token_state *state;
    if (state && last->key == token + 1) return state;
    moe_sizes s = sizes_of(p);
    free(state);
    state = allocate(1, sizeof *state + (s.width + s.slots * s.hidden) * sizeof(expectation));
    last->key = token + 1;

    double logits[UW_MOE_MOST_EXPERTS];
    logits_of_token(p, LOGITS, token, logits);
    choose(p, token, logits, state->chosen);
    weights_of(logits, s.experts, state->chosen, s.slots, (uw_scoring)p->options[SCORING],
               p->options[RENORMALISE] != 0, state->weights);
    for (int64_t k = 0; k < s.width; k++) state->values[k].value = input_at(p, X, (int64_t[]){token, k});
    if (p->options[FP8_PRODUCTS] != 0) round_to_fp8(state->values, s.width, true);
    for (int64_t slot = 0; slot < s.slots && p->output == Y; slot++)
        if (state->chosen[slot] >= 0)
            activate(p, state->chosen[slot], state->values, state->values + s.width + slot * s.hidden);
    return state;
}

static expectation expect_pre(const problem *p, const int64_t *index, memo *memos) {
    pair of = ((const pair *)p->solution)[index[0]];
    if (of.token < 0) return (expectation){0};
    return product(p, GATE_UP, of.expert, index[1], state_of(p, of.token, memos)->values);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    const double weight_error = 64 * F32_ROUNDING;
    if (p->output == PRE) return expect_pre(p, index, memos);
    const token_state *state = state_of(p, index[0], memos);
    if (p->output == CHOSEN) return (expectation){.value = state->chosen[index[1]]};
    if (p->output == WEIGHTS)
        return (expectation){state->weights[index[1]], weight_error * state->weights[index[1]]};
    moe_sizes s = sizes_of(p);
    expectation y = {0};
    for (int64_t slot = 0; slot < s.slots; slot++) {
        if (state->chosen[slot] < 0) continue;
        expectation output =
            product(p, DOWN, state->chosen[slot], index[1], state->values + s.width + slot * s.hidden);
        y.value += state->weights[slot] * output.value;
        y.slack = hypot(y.slack, state->weights[slot] * (output.slack + weight_error * fabs(output.value)));
    }
    y.slack *= 1.5; /* a few roundings may well all go one way */
    return y;
}

/* Only the experts that get a token are read. */
static int64_t experts_in_use(const problem *p) {
    enum { ENOUGH_TOKENS = 256 }; /* more could only raise the floor */
    moe_sizes s = sizes_of(p);
    bool used[UW_MOE_MOST_EXPERTS] = {0};
    int64_t count = 0;
    for (int64_t token = 0; token < s.tokens && token < ENOUGH_TOKENS && count < s.experts; token++) {
        double logits[UW_MOE_MOST_EXPERTS];
        int32_t chosen[UW_MOE_MOST_SLOTS] = {0};
        logits_of_token(p, LOGITS, token, logits);
        choose(p, token, logits, chosen);
        for (int64_t slot = 0; slot < s.slots; slot++)
            if (chosen[slot] >= 0 && !used[chosen[slot]]) used[chosen[slot]] = true, count++;
    }
    return count;
}

static cost cost_of(const problem *p) {
    moe_sizes s = sizes_of(p);
    double of_expert = 3 * (double)s.width * (double)s.hidden,
           size = (double)uw_dtype_size(p->tensors[DOWN].dtype);
    return (cost){.flops = 2 * (double)s.pairs * of_expert,
                  .terms = (double)s.slots * of_expert / fmax(fmin((double)s.width, 64), 1) * 4,
                  .bytes =
                      (double)experts_in_use(p) * of_expert * size + 4 * (double)s.tokens * (double)s.width};
}

static const case_line cases[] = {
    {"0x3x8x8", .flavour = "saved"},
    {"3x2x0..1x0..1", .flavour = "routing", .dtypes = BF16},
    {"1x1..4x8x8", .dtypes = BF16},
    {"2x3x1..3x1..3", "top_k=2", .dtypes = F16},
    {"1x8x16x16", "top_k=2 scoring=* renormalise=*", .flavour = "halves routing"},
    {"6x5x8x8", "top_k=2 scoring=* renormalise=*", .flavour = "special routing", .dtypes = BF16},
    {"3x4x8x8", "top_k=2 scoring=*", .flavour = "low", .dtypes = BF16},
    {"4x40x8x8", "top_k=3", .flavour = "ties routing", .dtypes = BF16},
    {"1x33x8x8", "top_k=32", .flavour = "routing", .dtypes = F16},
    {"2x512x8x8", "top_k=2", .flavour = "routing", .dtypes = BF16},
    {"16..17x3x8x8", .flavour = "crowded saved", .dtypes = BF16},
    {"131x2x8x8", .flavour = "crowded saved", .dtypes = BF16},
    {"1030x1x8x8", .dtypes = F16},
    {"1090x1x8x8", .dtypes = BF16},
    {"35x3x13x7", "top_k=2", .flavour = "saved", .dtypes = BF16},
    {"?40x3x72x8", "top_k=2", .flavour = "saved"},
    {"2x1x8x136", .flavour = "saved", .dtypes = BF16},
    {"2x1x264x8", .dtypes = BF16},
    {"2x1x584x8", .dtypes = F16},
    {"3x2x8x8", "top_k=2", .flavour = "nan_token", .dtypes = BF16},
    {"5x4x8x8", "top_k=3 renormalise=*", .flavour = "given routing", .dtypes = BF16},
    {"34x4x8x8", "top_k=3 most_pairs=66", .flavour = "given saved", .dtypes = BF16},
    {"2x4x8x8", "top_k=3", .flavour = "given bad_twice routing", .dtypes = BF16},
    {"2x4x8x8", "top_k=3", .flavour = "given bad_range routing", .dtypes = BF16},
    {"35x2x8x8", "round_to=8", .flavour = "saved", .dtypes = BF16},
    {"7x3x8x8", "round_to=4 scoring=sigmoid", .flavour = "ties routing", .dtypes = F16},
    {"10x2x16x16", .flavour = "fp8 crowded saved"},
    {"2x2x144x80", .flavour = "fp8", .dtypes = BF16},
    {"1x1x16x144", .flavour = "fp8", .dtypes = F16},
    {"2x1x16x16", .flavour = "fp8 nan_weight"},
    {"2x2x5x3", .flavour = "fp8", .dtypes = BF16},
    {"1..12x2x16x16", "fp8_products=1 renormalise=* scoring=*", .flavour = "fp8", .dtypes = BF16},
    {"20x3x144x16", "fp8_products=1 top_k=2", .flavour = "fp8 given saved", .dtypes = BF16},
    {"2x1x16x144", "fp8_products=1", .flavour = "fp8 nan_token", .dtypes = BF16},
    {"2x2x16x16", "fp8_products=1", "transposed", "fp8 saved", BF16},
    {"2x2x8x8", .dtypes = BF16, .every_view = true},
    {"3000x16x520x264", "top_k=4", .flavour = "saved", .tier = LARGE},
    {"3000x7x520x264", "top_k=4", .flavour = "saved", .dtypes = BF16, .tier = LARGE},
    {"2000x512x256x128", "top_k=10 scoring=sigmoid", .flavour = "special routing", .dtypes = BF16,
     .tier = LARGE},
    {"70000x8x64x64", .flavour = "crowded routing", .dtypes = BF16, .tier = LARGE},
    {"300x1024x1168x400", "top_k=8", .flavour = "fp8", .dtypes = BF16, .tier = LARGE},
    {"3000x7x528x272", "top_k=4 fp8_products=1", .flavour = "fp8 saved", .dtypes = BF16, .tier = LARGE},
    {"500x7x515x131", "top_k=3", .flavour = "given saved", .dtypes = F16, .tier = LARGE},
    {"1100x40x64x64", "top_k=4 round_to=128", .flavour = "routing", .dtypes = BF16, .tier = LARGE},
    {"9x40x8x8", "top_k=30 round_to=3", .flavour = "saved", .dtypes = F16, .tier = LARGE},
    {"3x512x4096x1024", .flavour = "fp8 crowded", .dtypes = BF16, .tier = HUGE},
    {"4200x512x4096x520", .flavour = "crowded", .dtypes = BF16, .tier = HUGE},
    {"140000x8x8192x64", "top_k=2", .dtypes = BF16, .tier = HUGE},
    {"16x128x2048x768", "top_k=8", .flavour = "typical", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 t16 e128 top8 d2048 h768"},
    {"8192x128x2048x768", "top_k=8", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 t8192 e128 top8 d2048 h768"},
    {"32768x128x4096x1024", "top_k=8", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 t32768 e128 top8 d4096 h1024"},
    {"8192x128x2048x768", "top_k=8 fp8_products=1", .flavour = "fp8", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "fp8 t8192 e128 top8 d2048 h768"},
    {NULL},
};

const spec moe_spec = {
    .shape_form = "TOKENSxEXPERTSxWIDTHxHIDDEN",
    .least_rank = 4,
    .most_rank = 4,
    .gpu_shape = "8192x16x2048x768",
    .simulator_shape = "128x2x128x64",
    .usual_dtype = UW_BF16,
    .uses_tensor_cores = true,

    .describe = describe,
    .plant = plant,
    .build = build,
    .solve = solve,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"tokens", "experts", "width", "hidden"},
                 {"with e the first greatest of logits[t], s = gate_up[e] x[t], and v[j] = s[j] / (1 + "
                  "exp(-s[j])) * s[hidden + j]: y[t] = down[e] v"}},
};
