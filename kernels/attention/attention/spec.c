#include "harness/spec.h"

#include "kernels/attention/attention/attention.h"
#include "kernels/attention/attention/reference.h"

/* Inference does not ask for the log-sum-exp. */
static bool wants_lse(const problem *p) { return p->tier < HUGE && !flavour_includes(p, "alone"); }

static void describe(problem *p) {
    describe_attention(p, Q);
    p->unwanted = wants_lse(p) ? 0 : 1U << LSE;
}

static void plant(problem *p) { plant_attention(p, Q); }

static void build(const problem *p, void *const *arrays) { build_attention(p, Q, arrays); }

/* Sums over the keys, of weight * value and of what bounds its error. */
typedef struct {
    double value, magnitude, squares, drift;
} column_sums;

/* Leaves a row of o in the first memos, as values and slacks, and its log-sum-exp in the one after. */
static void solve_row(const problem *p, attention_row row, memo *memos) {
    attention_sizes n = sizes_of(p);
    int64_t keys = row.end_key - row.first_key;
    double query[LARGEST_HEAD] = {0}, peak = -DBL_MAX, total = 0, squares = 0, drift = 0;
    line q = head_line(p, Q, row.batch, row.head, row.query);
    for (int64_t i = 0; i < n.size; i++) query[i] = value_on(q, i);
    expectation *scores = allocate(keys, sizeof *scores);
    for (int64_t j = 0; j < keys; j++) {
        scores[j] = attention_score(p, Q, &row, query, row.first_key + j);
        peak = fmax(peak, scores[j].value);
    }

    column_sums columns[LARGEST_HEAD] = {0};
    for (int64_t j = 0; j < keys; j++) {
        if (scores[j].value == -INFINITY) continue;
        double weight = exp(scores[j].value - peak);
        total += weight, squares += weight * weight, drift += weight * scores[j].slack;
        line v = head_line(p, V, row.batch, row.kv_head, row.first_key + j);
        for (int64_t i = 0; p->output == O && i < n.value_size; i++) {
            double term = weight * value_on(v, i);
            columns[i].value += term, columns[i].magnitude += fabs(term);
            columns[i].squares += term * term, columns[i].drift += fabs(term) * scores[j].slack;
        }
    }
    free(scores);

    /* Weights are rounded to the dtype before they meet the values. Those errors add like a random walk. */
    double rounding = p->dtype == UW_BF16 ? 0x1p-8 : p->dtype == UW_F16 ? 0x1p-11 : F32_ROUNDING;
    double summing = (8 + (double)keys / 8) * F32_ROUNDING, share = total == 0 ? 0 : 1 / total;
    double underflow = p->dtype == UW_F16 ? sqrt((double)keys) * 0x1p-24 : 0;
    double unevenness = fmin(4 * sqrt(squares) * share, 1); /* the row may be divided by a rounding */
    for (int64_t i = 0; i < n.value_size; i++) {
        column_sums c = columns[i];
        double walk = fmin(c.magnitude, 4 * sqrt(c.squares));
        memos[i].values[0] = c.value * share;
        memos[i].values[1] =
            share * (rounding * (walk + fabs(c.value) * unevenness) + underflow +
                     summing * (walk + fabs(c.value)) + c.drift + fabs(c.value) * drift * share);
    }
    double lse = peak + log(total);
    memos[n.value_size] = (memo){0, {lse, drift * share + summing + 8 * F32_ROUNDING * (fabs(lse) + 8)}};
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    int64_t key = 1 + offset_of(p, p->output, (int64_t[]){index[0], index[1], index[2], 0});
    if (memos->key != key) solve_row(p, attention_row_at(p, index[0], index[1], index[2]), memos);
    memos->key = key;
    const memo *found = &memos[p->output == O ? index[SIZE_AXIS] : sizes_of(p).value_size];
    return (expectation){found->values[0], found->values[1]};
}

static cost cost_of(const problem *p) {
    attention_sizes n = sizes_of(p);
    return (cost){.flops = 2 * visible_scores(p, Q) * (double)(n.size + n.value_size),
                  .terms = (double)n.keys * (wants_lse(p) ? (double)n.size : 8)};
}

#define HALVES (F16 | BF16)

static const case_line cases[] = {
    {"0..1x1x0..1x8x0..1", .dtypes = F32 | BF16},
    {"1x0x3x8", .dtypes = BF16},
    {"1x1x3x1..17", .dtypes = F32 | BF16},
    {"2x4x5x16x7x2x24", "causal=* top_left=*"},
    {"1x1x9x8x4", "causal=1 top_left=*", .dtypes = F32 | F16},
    {"1x1x3x64x128", "causal=1", .flavour = "alone"},
    {"1x1x2x8x63..66", "causal=1", .dtypes = HALVES},
    {"1x6x2x8x130x2", "causal=1", .dtypes = F16},
    {"2x4x1x8x140x2", "causal=1 top_left=*", .flavour = "bool", .dtypes = BF16},
    {"1x18x1x8x9x1", "window=9", .dtypes = F16},
    {"1x1x200x16", "causal=1", .dtypes = F32 | BF16},
    {"1x1x130x72x400", "window=70 causal=1", .dtypes = BF16},
    {"1x1x20x8x30", "window=3 top_left=*", .dtypes = F32 | F16},
    {"1x1x17x128x190", .dtypes = F32 | F16},
    {"1x1x9x256x90x1x200", .dtypes = F32 | BF16},
    {"1x1x5x192x20x1x128", .dtypes = F16},
    {"1x1x5x8x20", "scale=0", .dtypes = F32 | BF16},
    {"1x1x5x8x20", "scale=-0.5 causal=1", .dtypes = F32 | F16},
    {"1x1x4x16x9", .flavour = "low"},
    {"1x1x4x16x9", .flavour = "high"},
    {"1x1x4x16x300", .flavour = "sharp"},
    {"1x2x2x8x400", .flavour = "bool stripes", .dtypes = BF16},
    {"1x1x2x8x400", .flavour = "additive stripes", .dtypes = F16},
    {"2x2x4x8x11x1", .flavour = "bool"},
    {"1x1x4x8x190", .flavour = "additive"},
    {"1x1x4x136x70", .flavour = "bool", .dtypes = F16},
    {"1x1x4x72x9", "causal=1", .flavour = "wide", .dtypes = F16},
    {"2x1x3x136x9", .flavour = "padding", .dtypes = F32 | BF16},
    {"1x2x9x8x13", "block_size=4", .flavour = "blocks", .dtypes = F32 | F16},
    {"1x2x2x8x600", .flavour = "blocks", .dtypes = F32 | BF16},
    {"1x1x13x8x10", "pattern=chunks block_size=4 causal=*", .dtypes = F32 | BF16},
    {"1x1x3x8x300", "pattern=chunks", .dtypes = F16},
    {"4x1x6x8", "causal=1", .flavour = "packed", .dtypes = F32 | BF16},
    {"2x2x3x8x70x1", "causal=1 top_left=*", .flavour = "packed apart", .dtypes = F32 | F16},
    {"2x1x4x8", .flavour = "packed bad", .dtypes = F32 | BF16},
    {"2x1x2x8x3", .views = "padded", .dtypes = F32 | BF16},
    {"2x2x2x8x3", .views = "channels_last", .flavour = "bool", .dtypes = F32 | F16},
    {"2x1x3x8x2", .flavour = "additive", .dtypes = BF16, .every_view = true},
    {"2x3x1x8x2", .views = "transposed", .dtypes = HALVES},

    {"2x6x?1500x64x?1500x2", "causal=*", .dtypes = BF16, .tier = LARGE},
    {"2x3x?1500x128x?1500", "causal=*", .dtypes = F16, .tier = LARGE},
    {"2x3x?700x?256x?700x1x?256", "causal=1 top_left=1", .dtypes = F32 | BF16, .tier = LARGE},
    {"9x16x1031x128", "causal=1 window=300", .dtypes = BF16, .tier = LARGE},
    {"9x16x1031x64", "window=300", .dtypes = F16, .tier = LARGE},
    {"9x16x600x256", "causal=*", .dtypes = BF16, .tier = LARGE},
    {"3x16x700x64x900", .flavour = "additive", .tier = LARGE},
    {"3x16x700x128x900", "causal=1", .flavour = "bool", .dtypes = BF16, .tier = LARGE},
    {"3x16x700x256x900", .flavour = "padding", .dtypes = F16, .tier = LARGE},
    {"2x16x2000x128", "causal=*", .flavour = "blocks", .dtypes = BF16, .tier = LARGE},
    {"2x16x2000x64", "block_size=64", .flavour = "blocks", .dtypes = F32 | F16, .tier = LARGE},
    {"1x16x2000x128", "pattern=chunks block_size=512 causal=1", .dtypes = BF16, .tier = LARGE},
    {"30x8x300x128", "causal=1", .flavour = "packed", .dtypes = F32 | BF16, .tier = LARGE},
    {"30x8x200x64x350x2", "causal=*", .flavour = "packed apart", .dtypes = F16, .tier = LARGE},
    {"3x4x700x128x1100", .flavour = "bool stripes", .dtypes = BF16, .tier = LARGE},
    {"2x4x600x128x2000", .flavour = "sharp", .dtypes = HALVES, .tier = LARGE},
    {"1x20x1100x128x4200x4", "causal=*", .dtypes = F16, .tier = LARGE},
    {"2x14x2100x64x2333x7", "causal=*", .dtypes = HALVES, .tier = LARGE},
    {"1x3x1030x256x4099", "causal=1", .dtypes = BF16, .tier = LARGE},
    {"2x4x300x128", .flavour = "low", .dtypes = HALVES, .tier = LARGE},
    {"3x32x1x128x?9000x8", "causal=1", .dtypes = HALVES, .tier = LARGE},
    {"2x4x?64x?256x5000x2", "causal=1", .flavour = "padding", .dtypes = BF16, .tier = LARGE},
    {"65535..65536x1x2x8", .dtypes = BF16, .tier = LARGE},
    {"1x65535..65536x2x8", .dtypes = F32 | F16, .tier = LARGE},
    {"1x2x131072x128", "causal=1", .dtypes = BF16, .tier = HUGE},
    {"1030x32x512x128x16x1", .dtypes = F16, .tier = HUGE},

    {"2x16x8192x128", .dtypes = BF16, .tier = SCOREBOARD, .label = "bf16 b2 h16 s8192 d128 full"},
    {"2x16x8192x128", "causal=1", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b2 h16 s8192 d128 causal"},
    {"16x16x1024x128", "causal=1", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b16 h16 s1024 d128 causal"},
    {"16x12x1024x64", "causal=1", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b16 h12 s1024 d64 causal"},
    {"2x16x8192x128", "causal=1 window=1024", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b2 h16 s8192 d128 window1024"},
    {"1x16x16384x64", "causal=1", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b1 h16 s16384 d64 causal"},
    {"128x16x128x128", "causal=1", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b128 h16 s128 d128 causal"},
    {"32x16x512x128", .dtypes = BF16, .tier = SCOREBOARD, .label = "bf16 b32 h16 s512 d128 full"},
    {"16x32x1x128x2048x8", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b16 32q 8kv 1 query s2048 d128"},
    {NULL},
};

const spec attention_spec = {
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
    .exercise = {{"batch", "heads", "length", "size"},
                 {"in each head, s = q k^T / sqrt(size); along its rows, o = softmax(s) v and lse = "
                  "log(sum(exp(s)))"},
                 .squared = 1U << ROW_AXIS},
};
