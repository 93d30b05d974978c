#include "harness/spec.h"

#include "attention_backward.h"
#include "kernels/attention/attention/reference.h"

/* A shape from the command line has the tier SMALL, however large it is. */
static bool is_small(const problem *p) {
    enum { MOST_PRODUCTS = 1 << 26 };
    attention_sizes s = sizes_of(p);
    double pairs = (double)s.batch * (double)s.heads * (double)s.queries * (double)s.keys;
    return p->tier == SMALL && pairs * (double)(s.size + s.value_size) <= MOST_PRODUCTS;
}

/* The gradients are a formula in o and lse, whatever those hold. Small cases get the true ones. In the rest,
 * which the host could not solve in time, they are random numbers of about the right size. */
static void describe(problem *p) {
    describe_attention(p, Q);
    uw_tensor o = p->tensors[Q];
    o.shape[SIZE_AXIS] = sizes_of(p).value_size;
    p->tensors[DO] = p->tensors[O] = uw_dense(NULL, p->dtype, 4, o.shape);
    p->tensors[LSE] = uw_dense(NULL, UW_F32, 3, o.shape);
    p->recipes[O].spread = 0.25F;
    p->recipes[LSE].centre = 1 + logf(1 + (float)sizes_of(p).keys);
    if (is_small(p) && !flavour_includes(p, "random")) p->recipes[O].kind = p->recipes[LSE].kind = GIVEN;
}

/* Only unused rows may hold NaN. */
static void plant(problem *p) {
    if (!flavour_includes(p, "padding")) plant_attention(p, Q);
    if (flavour_includes(p, "packed")) plant_values(p, DO, 0, 1, NAN);
}

static void read_row(double *values, const problem *p, int tensor, const attention_row *row) {
    line from = head_line(p, tensor, row->batch, row->head, row->query);
    for (int64_t i = 0; i < from.length; i++)
        values[i] = from.recipe->kind == GIVEN
                        ? input_at(p, tensor, (int64_t[]){row->batch, row->head, row->query, i})
                        : value_on(from, i);
}

/* `representable` leaves an f16 zero or normal, so its bits are an f32's with another bias. */
static void put(void *array, uw_dtype dtype, int64_t i, double value) {
    float cut = representable((float)value, dtype);
    uint32_t bits;
    memcpy(&bits, &cut, sizeof bits);
    uint32_t half = cut == 0 ? 0 : (bits >> 16 & 0x8000) | (((bits & INT32_MAX) >> 13) - ((127 - 15) << 10));
    if (dtype == UW_F32)
        ((float *)array)[i] = cut;
    else
        ((uint16_t *)array)[i] = dtype == UW_F16 ? half : bits >> 16;
}

static void build(const problem *p, void *const *arrays) {
    build_attention(p, Q, arrays);
    int64_t width = sizes_of(p).value_size;
    for (int64_t number = 0; arrays[LSE] && number < uw_count(&p->tensors[LSE]); number++) {
        int64_t index[UW_MAX_RANK];
        index_of(&p->tensors[LSE], number, index);
        attention_row row = attention_row_at(p, index[0], index[1], index[2]);
        double query[LARGEST_HEAD], o[LARGEST_HEAD] = {0}, peak = -DBL_MAX, sum = 0;
        read_row(query, p, Q, &row);
        for (int64_t key = row.first_key; key < row.end_key; key++) {
            double score = attention_score(p, Q, &row, query, key).value;
            if (score == -INFINITY) continue;
            double raised = fmax(peak, score), weight = exp(score - raised);
            sum = sum * exp(peak - raised) + weight, peak = raised;
            line v = head_line(p, V, row.batch, row.kv_head, key);
            for (int64_t i = 0; i < width; i++) o[i] += weight / sum * (value_on(v, i) - o[i]);
        }
        put(arrays[LSE], UW_F32, number, peak + log(sum));
        for (int64_t i = 0; i < width; i++) put(arrays[O], p->dtype, number * width + i, o[i]);
    }
}

/* A query with all that its gradients read. */
typedef struct {
    attention_row row;
    double q[LARGEST_HEAD], d_o[LARGEST_HEAD], o[LARGEST_HEAD], lse;
    double lost_sum; /* of exp(score - lse), if a mask has made lse too coarse for that to be 1; or else 0 */
    double rounding_in_delta; /* what o's rounding has added, if a rung may take that off; or else 0 */
} query_values;

static bool sees_few_keys(const problem *p, const attention_row *row) {
    if (p->tensors[MASK].dtype == UW_NO_DTYPE) return row->end_key - row->first_key <= FEW_KEYS;
    int count = 0;
    for (int64_t key = row->first_key; key < row->end_key && count <= FEW_KEYS; key++)
        count += attention_bias(p, Q, row, key) > FAINT;
    return count <= FEW_KEYS;
}

static double rounding_in_delta(const query_values *query, const problem *p) {
    const attention_row *row = &query->row;
    if (p->dtype == UW_F32 || p->output == DV || !sees_few_keys(p, row)) return 0;
    double weights = 0, gaps = 0, magnitude = 0;
    for (int64_t key = row->first_key; key < row->end_key; key++) {
        double score = attention_score(p, Q, row, query->q, key).value, dp = 0, delta = 0;
        if (score == -INFINITY) continue;
        line v = head_line(p, V, row->batch, row->kv_head, key);
        for (int64_t i = 0; i < v.length; i++)
            dp += query->d_o[i] * value_on(v, i), delta += query->d_o[i] * query->o[i];
        double weight = exp(score - query->lse);
        weights += weight, gaps += weight * (dp - delta), magnitude += fabs(dp);
    }
    const double margin = 1.125; /* a kernel decides in f32 */
    bool agrees =
        fabs(weights - 1) <= margin * WEIGHTS_AGREE && fabs(gaps) <= margin * DELTAS_AGREE * magnitude;
    return agrees ? fabs(gaps / weights) : 0;
}

static void read_query(query_values *query, const problem *p) {
    const attention_row *row = &query->row;
    read_row(query->q, p, Q, row);
    read_row(query->d_o, p, DO, row);
    if (p->output != DV) read_row(query->o, p, O, row);
    query->lse = input_at(p, LSE, (int64_t[]){row->batch, row->head, row->query});
    query->rounding_in_delta = rounding_in_delta(query, p);
    query->lost_sum = 0;
    uw_dtype mask = p->tensors[MASK].dtype;
    if (mask == UW_NO_DTYPE || mask == UW_BOOL || isinf(query->lse) || fabs(query->lse) < COARSE_LSE) return;
    for (int64_t key = row->first_key; key < row->end_key; key++)
        query->lost_sum += exp(attention_score(p, Q, row, query->q, key).value - query->lse);
}

static double rounding_of(const problem *p) {
    return p->dtype == UW_BF16 ? 0x1p-8 : p->dtype == UW_F16 ? 0x1p-11 : F32_ROUNDING;
}

/* The terms of one row of a gradient, and what bounds their error. */
typedef struct {
    double count;
    struct {
        double value, magnitude, squares, drift;
    } at[LARGEST_HEAD];
} row_sums;

/* Adds what one score gives to a row of p->output. */
static void add_score(row_sums *sums, const problem *p, const query_values *query, int64_t key) {
    const attention_row *row = &query->row;
    expectation score = attention_score(p, Q, row, query->q, key);
    if (score.value == -INFINITY) return;
    double weight = exp(score.value - query->lse);
    double drift = weight * expm1(score.slack + 4 * F32_ROUNDING * fabs(query->lse));
    if (weight < FLT_MIN) drift += weight; /* the exponential gives zero there */
    double of_d_o = 0;                     /* such a row's d_o is divided, and rounded again */
    if (query->lost_sum != 0) weight /= query->lost_sum, of_d_o = rounding_of(p), drift = weight * of_d_o;
    if (p->output != DV) {
        line v = head_line(p, V, row->batch, row->kv_head, key);
        double gap = 0, magnitude = 0; /* dp - delta */
        for (int64_t i = 0; i < v.length; i++) {
            double value = value_on(v, i);
            gap += query->d_o[i] * (value - query->o[i]);
            magnitude += fabs(query->d_o[i]) * (fabs(value) + fabs(query->o[i]));
        }
        drift = drift * fabs(gap) + weight * (8 * F32_ROUNDING + of_d_o) * magnitude;
        drift += weight * query->rounding_in_delta;
        weight *= gap;
    }
    drift += fmin(fabs(weight), p->dtype == UW_F16 ? 0x1p-25 : FLT_MIN); /* where it underflows */

    line k = head_line(p, K, row->batch, row->kv_head, key);
    for (int64_t i = 0; i < p->tensors[p->output].shape[SIZE_AXIS]; i++) {
        double factor = p->output == DQ ? value_on(k, i) : p->output == DK ? query->q[i] : query->d_o[i];
        double term = weight * factor;
        sums->at[i].value += term, sums->at[i].magnitude += fabs(term);
        sums->at[i].squares += term * term, sums->at[i].drift += drift * fabs(factor);
    }
    sums->count++;
}

static void sum_row(row_sums *sums, const problem *p, const int64_t *index) {
    query_values query;
    if (p->output == DQ) {
        query.row = attention_row_at(p, index[0], index[1], index[2]);
        read_query(&query, p);
        for (int64_t key = query.row.first_key; key < query.row.end_key; key++)
            add_score(sums, p, &query, key);
        return;
    }
    int64_t group = sizes_of(p).heads / sizes_of(p).kv_heads, key = index[ROW_AXIS];
    for (int64_t head = index[HEAD_AXIS] * group; head < (index[HEAD_AXIS] + 1) * group; head++) {
        for (int64_t i = 0; i < p->tensors[Q].shape[ROW_AXIS]; i++) {
            query.row = attention_row_at(p, index[BATCH_AXIS], head, i);
            if (key < query.row.first_key || key >= query.row.end_key) continue;
            read_query(&query, p);
            add_score(sums, p, &query, key);
        }
    }
}

/* The memos hold one row. p and ds are rounded to the dtype, and those errors add like a random walk. */
static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    int64_t key = 1 + offset_of(p, p->output, (int64_t[]){index[0], index[1], index[2], 0});
    if (memos->key != key) {
        row_sums sums = {0};
        sum_row(&sums, p, index);
        double summing = (8 + sums.count / 8) * F32_ROUNDING,
               scale = p->output == DV ? 1 : attention_scale(p);
        for (int64_t i = 0; i < p->tensors[p->output].shape[SIZE_AXIS]; i++) {
            double value = sums.at[i].value, walk = fmin(sums.at[i].magnitude, 4 * sqrt(sums.at[i].squares));
            double slack = rounding_of(p) * walk + summing * (walk + fabs(value)) + sums.at[i].drift;
            memos[i] = (memo){key, {scale * value, fabs(scale) * slack}};
        }
    }
    return (expectation){memos[index[SIZE_AXIS]].values[0], memos[index[SIZE_AXIS]].values[1]};
}

/* Five products. The terms are overstated, so that the harness samples the LARGE cases too. */
static cost cost_of(const problem *p) {
    attention_sizes n = sizes_of(p);
    double visits = fmax((double)n.keys, (double)(n.queries * n.heads) / (double)n.kv_heads);
    return (cost){.flops = 2 * visible_scores(p, Q) * (double)(3 * n.size + 2 * n.value_size),
                  .terms = is_small(p) ? visits : 256 * fmax(visits, 256)};
}

#define HALVES (F16 | BF16)

static const case_line cases[] = {
    {"1x1x0..1x8x0..1", .dtypes = F32 | BF16},
    {"1x0x3x8x2x1", .dtypes = BF16},
    {"1x1x3x1..9", .dtypes = BF16},
    {"1x1x3x1..5", .dtypes = F32},
    {"2x2x5x16x7x1x24", "causal=* top_left=*", .dtypes = F16},
    {"1x4x5x16x7x2x24", "causal=1", .dtypes = F32 | BF16},
    {"1x1x70x72x4", "causal=1 top_left=*", .dtypes = BF16},
    {"1x5x3x8x260", .dtypes = F16},
    {"1x1x140x72", "window=9 causal=1", .dtypes = BF16},
    {"1x1x130x8x270", "window=3 top_left=1", .dtypes = F32 | F16},
    {"1x1x5x128x9", .dtypes = F32 | F16},
    {"1x1x18x256x5x1x200", .dtypes = F32 | BF16},
    {"1x1x5x200x5x1x8", "causal=1", .dtypes = BF16},
    {"1x2x70x136x130x1", "causal=1", .dtypes = BF16},
    {"1x1x5x8x20", "scale=0", .dtypes = BF16},
    {"1x1x5x8x20", "scale=-0.5 causal=1", .dtypes = F16},
    {"1x1x4x16x9", .flavour = "low", .dtypes = F32 | BF16},
    {"1x1x4x16x9", .flavour = "high", .dtypes = F16},
    {"2x2x4x8x11x1", .flavour = "bool", .dtypes = F32 | BF16},
    {"1x1x4x8x70", .flavour = "additive"},
    {"1x1x70x8x5", .flavour = "additive", .dtypes = BF16},
    {"1x1x140x8", .flavour = "bool documents", .dtypes = BF16},
    {"1x1x50x72", "causal=1", .flavour = "additive documents", .dtypes = F16},
    {"1x6x2x8x260x3", "window=100", .dtypes = BF16},
    {"1x1x4x72x9", "causal=1", .flavour = "wide", .dtypes = F16},
    {"2x1x3x136x9", .flavour = "padding", .dtypes = BF16},
    {"1x2x9x8x13", "block_size=4", .flavour = "blocks", .dtypes = F32 | F16},
    {"1x2x2x8x300", .flavour = "blocks", .dtypes = BF16},
    {"1x1x13x8x10", "pattern=chunks block_size=4 causal=*", .dtypes = F32 | BF16},
    {"4x1x6x8", "causal=1", .flavour = "packed", .dtypes = F32 | BF16},
    {"2x2x3x8x90x1", "causal=1", .flavour = "packed apart", .dtypes = F32 | F16},
    {"2x1x4x8", .flavour = "packed bad", .dtypes = F32 | BF16},
    {"1x2x2x8x3x1", .views = "padded", .dtypes = F32 | BF16},
    {"1x1x3x8x2", .flavour = "random", .dtypes = BF16, .every_view = true},

    {"2x6x?1500x64x?1500x2", "causal=*", .dtypes = BF16, .tier = LARGE},
    {"2x3x?1500x128x?1500", "causal=1", .dtypes = F16, .tier = LARGE},
    {"2x3x?700x?256x?700x1x?256", "causal=1 top_left=1", .dtypes = F32 | BF16, .tier = LARGE},
    {"5x7x1031x128", "causal=* window=300", .dtypes = BF16, .tier = LARGE},
    {"5x15x1031x64", "causal=*", .dtypes = F16, .tier = LARGE},
    {"3x8x700x64x900", .flavour = "additive", .tier = LARGE},
    {"3x8x700x128x900", "causal=1", .flavour = "bool", .dtypes = BF16, .tier = LARGE},
    {"3x8x700x128x700x2", .flavour = "bool documents", .dtypes = HALVES, .tier = LARGE},
    {"3x8x700x256x900", .flavour = "padding", .dtypes = F16, .tier = LARGE},
    {"1x8x2000x128", "causal=1", .flavour = "blocks", .dtypes = BF16, .tier = LARGE},
    {"9x4x500x192x500x2x128", "causal=*", .flavour = "packed", .dtypes = HALVES, .tier = LARGE},
    {"1x4x2000x256", "causal=1", .flavour = "blocks", .dtypes = BF16, .tier = LARGE},
    {"30x8x300x128", "causal=1", .flavour = "packed", .dtypes = F32 | BF16, .tier = LARGE},
    {"30x8x200x64x350x2", "causal=*", .flavour = "packed apart", .dtypes = F16, .tier = LARGE},
    {"65536x1x2x8", .dtypes = BF16, .tier = LARGE},
    {"1x65535..65536x2x8", .dtypes = F16, .tier = LARGE},
    {"1x1x131072x32", "causal=1", .dtypes = BF16, .tier = HUGE},
    {"2050x8x512x8x16x1x256", .dtypes = F16, .tier = HUGE},
    {"8200x8x512x8x130x1", .dtypes = BF16, .tier = HUGE},

    {"2x16x8192x128", "causal=1", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b2 h16 s8192 d128 causal"},
    {"16x12x1024x64", "causal=1", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b16 h12 s1024 d64 causal"},
    {"2x8x8192x256", "causal=1", .dtypes = BF16, .tier = SCOREBOARD, .label = "bf16 b2 h8 s8192 d256 causal"},
    {NULL},
};

const spec attention_backward_spec = {
    .shape_form = ATTENTION_SHAPE_FORM,
    .least_rank = 4,
    .most_rank = 7,
    .gpu_shape = "2x16x2048x128",
    .simulator_shape = "1x1x256x64",
    .usual_dtype = UW_BF16,
    .omits_usual_choices = true,
    .uses_tensor_cores = true,
    .describe = describe,
    .plant = plant,
    .build = build,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
