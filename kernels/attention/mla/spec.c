/* Lengths are ragged unless the flavour says "even". With "bad_page" or "bad_length", the last sequence has
 * one. */
#include "reference.h"

enum { SEQUENCES, KEYS, QUERIES };

static bool has_bad(const problem *p, const char *what, int64_t sequence) {
    return flavour_includes(p, what) && sequence == p->shape[SEQUENCES] - 1;
}

/* The first is the longest, and most are short. In a small batch of many, some are idle. */
static int64_t length_of(const problem *p, int64_t sequence) {
    int64_t count = p->shape[SEQUENCES],
            rank = flavour_includes(p, "even") ? count : count - sequence * 37 % count;
    return has_bad(p, "bad_length", sequence) ? 0 : p->shape[KEYS] * rank * rank / (count * count);
}

static int64_t key_in(const problem *p, int64_t query, int64_t slot) {
    int64_t sequence = query / p->shape[QUERIES], later = p->shape[QUERIES] - 1 - query % p->shape[QUERIES];
    if (slot >= length_of(p, sequence) - later || (slot < PAGE && has_bad(p, "bad_page", sequence)))
        return NO_KEY;
    return page_of(p, MLA_TABLE, sequence, slot) * PAGE + slot % PAGE;
}

static void describe(problem *p) {
    int64_t sequences = p->shape[SEQUENCES];
    p->tensors[Q] =
        uw_dense(NULL, p->dtype, 4, (int64_t[]){sequences, p->shape[QUERIES], heads_of(p), width_of(p)});
    p->tensors[LENGTHS] = uw_vector(NULL, UW_I32, sequences);
    p->recipes[LENGTHS].kind = GIVEN;
    describe_cache(p, sequences, p->shape[KEYS], MLA_TABLE);
    describe_values(p);
}

static void build(const problem *p, void *const *arrays) {
    int32_t *table = arrays[MLA_TABLE], *lengths = arrays[LENGTHS];
    int64_t most = pages_for(p->shape[KEYS]);
    for (int64_t s = 0; s < p->shape[SEQUENCES]; s++) {
        lengths[s] = (int32_t)(has_bad(p, "bad_length", s) ? most * PAGE + 1 : length_of(p, s));
        for (int64_t i = 0; i < most; i++)
            table[s * most + i] =
                i * PAGE < length_of(p, s) ? (int32_t)page_of(p, MLA_TABLE, s, i * PAGE) : INT32_MIN;
        if (has_bad(p, "bad_page", s)) table[s * most] = (int32_t)p->tensors[CACHE].shape[0];
    }
    if (arrays[CACHE]) build_cache(p, arrays[CACHE], p->shape[KEYS], key_in);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    return expect_attention(p, index, memos, p->shape[KEYS], key_in);
}

static cost cost_of(const problem *p) {
    double keys = 0, pairs = 0;
    for (int64_t s = 0; s < p->shape[SEQUENCES]; s++) {
        double length = (double)length_of(p, s), queries = fmin((double)p->shape[QUERIES], length);
        keys += length, pairs += queries * (length - (queries - 1) / 2);
    }
    return cost_of_attention(p, pairs, keys, p->shape[KEYS]);
}

static const case_line cases[] = {
    {"0..1x0..1x0..1x0..1x8x0", .flavour = "even", .dtypes = BF16},
    {"1x63..65x1x2x16x8", .flavour = "even"},
    {"1x70x1x3x512x64", .flavour = "even", .dtypes = BF16},
    {"1x3x2x1x264x8", .dtypes = F16},
    {"1x40x1x2x100x9", .flavour = "even", .dtypes = F16},
    {"2x5x1x2x5..7x3", .dtypes = F16},
    {"1x200x1x2x11x2", .flavour = "even", .dtypes = BF16},
    {"2x3x1x2x3x2", .flavour = "even", .dtypes = F16, .views = "padded"},
    {"9x20x1x1x8x0", .flavour = "ragged", .dtypes = F16},
    {"1x2x3x2x8x8", .flavour = "even", .dtypes = BF16},
    {"1x65x3x1x8x8", .flavour = "even", .dtypes = F16},
    {"1x3x3x23x8x0", .flavour = "even", .dtypes = BF16},
    {"1x330x2x40x8x0", .flavour = "even", .dtypes = F16},
    {"1x2x2x130x8x0", .dtypes = F16},
    {"1x330x1x2x8x0", .flavour = "even", .dtypes = BF16},
    {"3x400x2x1x8x0", .flavour = "ragged", .dtypes = F16},
    {"1x20x1x2x8x8", .options = "scale=0.7", .dtypes = BF16},
    {"1x128x1x9x24x8", .flavour = "hot", .dtypes = F16},
    {"1x70x1x2x24x8", .flavour = "low", .dtypes = F16},
    {"2x70x1x1x8x0", .flavour = "even bad_page", .dtypes = F16},
    {"2x20x1x1x8x0", .flavour = "bad_length", .dtypes = BF16},
    {"2x3x1x2x8x8", .flavour = "even", .dtypes = BF16, .every_view = true},
    {"?40x?2000x?3x?40x512x64", .flavour = "ragged", .dtypes = BF16, .tier = LARGE},
    {"7x1500x2x128x512x64", .flavour = "ragged", .dtypes = F16, .tier = LARGE},
    {"1x9001x1x72x128x64", .flavour = "even", .dtypes = BF16, .tier = LARGE},
    {"1x300x300x16x256x32", .flavour = "even", .dtypes = BF16, .tier = LARGE},
    {"3x900x2x40x64x8", .flavour = "hot lse", .dtypes = F16, .tier = LARGE},
    {"?9x?900x?2x?40x?512x?64", .flavour = "ragged", .dtypes = F16, .tier = LARGE},
    {"65536x3x1x2x8x0", .dtypes = F16, .tier = LARGE},
    {"120x32768x1x16x512x64", .dtypes = BF16, .tier = HUGE},
    {"128x4096x1x16x512x64", .flavour = "even", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b128 h16 q1 s4096"},
    {"128x4096x2x128x512x64", .flavour = "even", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b128 h128 q2 s4096"},
    {NULL},
};

const spec mla_spec = {
    .shape_form = "SEQUENCESxKEYSxQUERIESxHEADSxVALUE_SIZExEXTRA, where the longest sequence has KEYS keys, "
                  "each VALUE_SIZE + EXTRA wide",
    .least_rank = 6,
    .most_rank = 6,
    .gpu_shape = "32x4096x1x64x512x64",
    .simulator_shape = "1x128x1x16x512x64",
    .usual_dtype = UW_BF16,
    .uses_tensor_cores = true,
    .describe = describe,
    .build = build,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise =
        {{"sequences", "most_keys", "queries", "heads", "value_size", "extra"},
         {"key j of sequence s is row j % 64 of cache[page_table[s][j / 64]], value_size + extra wide; query "
          "i sees the keys j <= lengths[s] - queries + i; out[s][i][h] = softmax(q[s][i][h] . keys / "
          "sqrt(value_size + extra)) . keys[:, :value_size], or zeros if it sees none"}},
};
