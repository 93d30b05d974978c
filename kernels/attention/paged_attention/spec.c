#include "scenario.h"

#include "harness/attended.h"

/* Besides those of scenario.h, a flavour may say "hot" for scores past f16's range, "low" for scores that are
 * all under -5e4, "discard" to append without keeping the new caches, and "bad_entry", "bad_length" or
 * "bad_start" for a last sequence that has one. */

enum { MOST_BUILT = 1 << 18 }; /* a cache this small is built on the host, with NaN in every unused slot */

static void describe(problem *p) {
    const int64_t *s = p->shape;
    int64_t tokens = flavour_includes(p, "mixed") ? 2 : 0;
    for (int64_t i = 0; i < s[SEQUENCES]; i++) tokens += tokens_of(p, i);
    int64_t cache[] = {s[SEQUENCES] * most_pages_of(p) + 1, s[KV_HEADS], page_size_of(p), s[HEAD_DIM]};
    p->tensors[Q] = uw_dense(NULL, p->dtype, 3, (int64_t[]){tokens, s[KV_HEADS] * s[GROUP], s[HEAD_DIM]});
    p->tensors[K_CACHE] = p->tensors[V_CACHE] = uw_dense(NULL, p->dtype, 4, cache);
    p->tensors[PAGE_TABLE] = uw_matrix(NULL, UW_I32, s[SEQUENCES], most_pages_of(p));
    p->tensors[LENGTHS] = uw_vector(NULL, UW_I32, s[SEQUENCES]);
    if (flavour_includes(p, "tokens") || flavour_includes(p, "mixed"))
        p->tensors[QUERY_STARTS] = uw_vector(NULL, UW_I32, s[SEQUENCES] + 1);
    if (flavour_includes(p, "append"))
        p->tensors[K] = p->tensors[V] =
            uw_dense(NULL, p->dtype, 3, (int64_t[]){tokens, s[KV_HEADS], s[HEAD_DIM]});

    for (int t = uw_count(&p->tensors[K_CACHE]) <= MOST_BUILT ? K_CACHE : PAGE_TABLE; t <= QUERY_STARTS; t++)
        if (p->tensors[t].dtype) p->recipes[t].kind = GIVEN;
    p->recipes[Q].spread = flavour_includes(p, "hot") ? 6e4F : 4;
    if (flavour_includes(p, "low")) p->recipes[Q].centre = -2000, p->recipes[K_CACHE].centre = 8;
    require(p, !flavour_includes(p, "low") || s[HEAD_DIM] <= 64,
            "tensor cores truncate, so a longer sum of terms of one sign drifts");
    require(p, p->tier != SCOREBOARD || p->flavour || s[SEQUENCES] == 1,
            "the peers would not know that it is ragged");
    require(p, p->tier != SCOREBOARD || tokens <= s[SEQUENCES] * s[KEYS], "some tokens would see no key");
    p->has_bad_data = flavour_includes(p, "bad");
    p->leaves_undefined = flavour_includes(p, "mixed") || p->has_bad_data;
    p->unwanted = (p->flavour && p->tier == SMALL ? 0 : 1 << LSE) |
                  (flavour_includes(p, "discard") ? 1 << NEW_K_CACHE | 1 << NEW_V_CACHE : 0);
}

static void build_cache(const problem *p, int tensor, uint16_t *cache) {
    int64_t size = page_size_of(p), width = p->shape[HEAD_DIM];
    recipe values = p->recipes[tensor];
    values.kind = UNIFORM;
    for (int64_t i = 0; i < values.count; i++) cache[i] = 0x7fff; /* a NaN in both dtypes */
    for (int64_t s = 0; s < p->shape[SEQUENCES]; s++)
        for (int64_t key = 0; key < length_of(p, s) - (flavour_includes(p, "append") ? tokens_of(p, s) : 0);
             key++)
            for (int64_t head = 0; head < p->shape[KV_HEADS]; head++) {
                int64_t row = (page_of(p, s, key) * p->shape[KV_HEADS] + head) * size + key % size;
                for (int64_t i = row * width; i < (row + 1) * width; i++)
                    cache[i] = (uint16_t)element_at(&values, sizeof *cache, i).words[0];
            }
}

static void build(const problem *p, void *const *arrays) {
    int32_t *table = arrays[PAGE_TABLE], *lengths = arrays[LENGTHS], *starts = arrays[QUERY_STARTS];
    int64_t count = p->shape[SEQUENCES], most = most_pages_of(p), size = page_size_of(p);
    for (int64_t s = 0; s < count; s++) {
        lengths[s] = (int32_t)length_of(p, s);
        if (starts) starts[s + 1] = starts[s] + (int32_t)tokens_of(p, s);
        for (int64_t i = 0; i < most; i++)
            table[s * most + i] = i * size < lengths[s] ? (int32_t)page_of(p, s, i * size) : INT32_MIN;
    }
    if (flavour_includes(p, "bad_entry")) table[(count - 1) * most] = INT32_MAX, table[count * most - 1] = -1;
    if (flavour_includes(p, "bad_length")) lengths[count - 1] = (int32_t)(most * size + 1);
    if (flavour_includes(p, "bad_start") && starts) starts[count] = INT32_MAX;
    for (int t = K_CACHE; t <= V_CACHE; t++)
        if (arrays[t]) build_cache(p, t, arrays[t]);
}

/* Where a token stands. Its position is negative if its sequence has more tokens than keys. */
typedef struct {
    int64_t sequence, position;
} place;

static void *solve(const problem *p) {
    int64_t tokens = p->tensors[Q].shape[TOKEN_AXIS], token = 0;
    place *places = allocate(tokens, sizeof *places);
    for (int64_t s = 0; s < p->shape[SEQUENCES]; s++)
        for (int64_t back = tokens_of(p, s); back > 0; back--)
            places[token++] = (place){s, length_of(p, s) - back};
    while (token < tokens) places[token++] = (place){-1, -1};
    return places;
}

static void read_row(const problem *p, int tensor, int64_t *index, double *row) {
    const recipe *r = &p->recipes[tensor];
    const uw_tensor *view = &p->tensors[tensor];
    line values = line_through(p, tensor, index, view->rank - 1);
    int64_t first = ((index[0] * view->shape[1] + index[1]) * view->shape[2] + index[2]) * values.length;
    for (int64_t i = 0; i < values.length; i++)
        row[i] = r->kind == GIVEN ? number_in((element){{((uint16_t *)r->given)[first + i]}}, r->dtype)
                                  : value_on(values, i);
}

/* A key that `token` sees, and its value. Those of this call's tokens may still be in k and v. */
static void read_pair(const problem *p, int64_t token, int64_t kv_head, int64_t key, double *k, double *v) {
    place at = ((const place *)p->solution)[token];
    bool is_new = p->tensors[K].dtype && key >= length_of(p, at.sequence) - tokens_of(p, at.sequence);
    int64_t index[] = {is_new ? token - (at.position - key) : page_of(p, at.sequence, key), kv_head,
                       is_new ? 0 : key % p->tensors[K_CACHE].shape[SLOT_AXIS], 0};
    read_row(p, is_new ? K : K_CACHE, index, k);
    read_row(p, is_new ? V : V_CACHE, index, v);
}

static void attend(const problem *p, int64_t token, int64_t head, memo *memos) {
    int64_t width = p->shape[HEAD_DIM], keys = ((const place *)p->solution)[token].position + 1;
    double scale = isnan(p->options[SCORE_SCALE]) ? 1 / sqrt((double)width) : p->options[SCORE_SCALE];
    double q[MOST_HEAD_DIM] = {0}, k[MOST_HEAD_DIM] = {0}, v[MOST_HEAD_DIM] = {0};
    attended sums = start_attending(width, width, scale);
    read_row(p, Q, (int64_t[]){token, head, 0}, q);
    for (int64_t key = 0; key < keys; key++) {
        read_pair(p, token, head / p->shape[GROUP], key, k, v);
        attend_to(&sums, q, k, v);
    }
    finish_attending(&sums, p->dtype, memos);
}

static expectation expect_new_cache(const problem *p, const int64_t *index) {
    const place *places = p->solution;
    int old = p->output == NEW_K_CACHE ? K_CACHE : V_CACHE, added = p->output == NEW_K_CACHE ? K : V;
    int64_t token = p->tensors[Q].shape[TOKEN_AXIS] - 1, size = p->tensors[old].shape[SLOT_AXIS];
    while (token >= 0 && !(places[token].position >= 0 && places[token].position % size == index[SLOT_AXIS] &&
                           page_of(p, places[token].sequence, places[token].position) == index[PAGE_AXIS]))
        token--;
    if (token >= 0 && p->has_bad_data && places[token].sequence == p->shape[SEQUENCES] - 1)
        return (expectation){.kind = ANYTHING};
    int from = token < 0 ? old : added;
    int64_t offset =
        offset_of(p, from, token < 0 ? index : (int64_t[]){token, index[HEADS_AXIS], index[DIM_AXIS]});
    return same_bits(element_at(&p->recipes[from], sizeof(uint16_t), offset));
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    if (p->output > LSE) return expect_new_cache(p, index);
    int64_t sequence = ((const place *)p->solution)[index[TOKEN_AXIS]].sequence;
    if (sequence < 0 || (p->has_bad_data && sequence == p->shape[SEQUENCES] - 1))
        return (expectation){.kind = ANYTHING};
    int64_t row = index[TOKEN_AXIS] * p->tensors[Q].shape[HEADS_AXIS] + index[HEADS_AXIS] + 1;
    if (memos->key != row) attend(p, index[TOKEN_AXIS], index[HEADS_AXIS], memos);
    memos->key = row;
    const double *found = memos[p->output == LSE ? p->shape[HEAD_DIM] : index[2]].values;
    return (expectation){found[0], found[1]};
}

static cost cost_of(const problem *p) {
    double keys = 0, pairs = 0, kv_width = (double)(p->shape[KV_HEADS] * p->shape[HEAD_DIM]);
    for (int64_t s = 0; s < p->shape[SEQUENCES]; s++) {
        double length = (double)length_of(p, s), tokens = fmin((double)tokens_of(p, s), length);
        keys += tokens > 0 ? length : 0;
        pairs += tokens * (length - (tokens - 1) / 2);
    }
    return (cost){.flops = 4 * pairs * kv_width * (double)p->shape[GROUP],
                  .terms = 32 * (double)p->shape[KEYS],
                  .bytes = 4 * (keys * kv_width + (double)uw_count(&p->tensors[Q]))};
}

static const case_line cases[] = {
    {"0..1x0..1x1x0..1x8", .flavour = "even", .dtypes = BF16},
    {"0x5x1x1x8", .flavour = "mixed1", .dtypes = F16},
    {"1x15..17x1x2x16", .flavour = "even"},
    {"3x40x2x4x64"},
    {"2x33x1x3x128", .flavour = "page64"},
    {"1x20x1x2x256", .flavour = "page4"},
    {"2x9x1x2x5..7", .flavour = "append", .dtypes = F16},
    {"1x18x1x17x67", .flavour = "tokens2", .dtypes = BF16},
    {"2x9x1x19x40", .flavour = "page1", .dtypes = BF16},
    {"35x3x1x1x8", .flavour = "append page2", .dtypes = F16},
    {"1x257x1x1x8", .flavour = "even", .dtypes = F16},
    {"3x600x1x2x8", .flavour = "page64", .dtypes = BF16},
    {"2x300x1x2x8", .flavour = "tokens3", .dtypes = F16},
    {"6x20x1x2x16", .flavour = "mixed5 append"},
    {"4x36x1x4x8", .flavour = "mixed33 page8", .dtypes = BF16},
    {"1x3x1x24x72", .flavour = "tokens3 append discard page2", .dtypes = F16},
    {"1x2x1x35x136", .flavour = "tokens2 page2", .dtypes = BF16},
    {"1x1030x1x17x8", .flavour = "tokens2 page64", .dtypes = BF16},
    {"2x140x2x11x8", .flavour = "even tokens3", .dtypes = F16},
    {"2x20x1x2x8", .options = "scale=0", .flavour = "tokens2", .dtypes = F16},
    {"2x20x1x2x8", .options = "scale=-0.7", .flavour = "tokens2", .dtypes = BF16},
    {"2x20x1x2x32", .flavour = "hot", .dtypes = F16},
    {"2x20x1x2x32", .flavour = "low", .dtypes = F16},
    {"2x20x1x2x8", .flavour = "even append bad_entry", .dtypes = F16},
    {"2x5x1x33x8", .flavour = "even tokens2 page4 bad_entry", .dtypes = BF16},
    {"2x20x1x2x8", .flavour = "append bad_length", .dtypes = BF16},
    {"2x20x1x2x8", .flavour = "tokens2 append bad_start", .dtypes = F16},
    {"2x3x2x1x8", .flavour = "tokens1 append page2", .dtypes = BF16, .every_view = true},
    {"1x3x1x2x64", .dtypes = F16, .every_view = true},
    {"1x170x1x8x64", .flavour = "append page32", .dtypes = F16},
    {"1x500x1x2x64", .flavour = "page64", .dtypes = BF16},
    {"2x200x1x1x128", .dtypes = F16},
    {"1x130x1x11x72", .flavour = "tokens3", .dtypes = BF16},
    {"9x90x1x1x64", .dtypes = BF16},
    {"2x20x1x2x64", .flavour = "even bad_entry", .dtypes = F16},
    {"2x20x1x2x64", .flavour = "bad_length", .dtypes = F16},
    {"?40x?2000x?2x?9x64", .dtypes = BF16, .tier = LARGE},
    {"70x500x8x4x64", .dtypes = BF16, .tier = LARGE},
    {"?150x?256x2x?8x128", .dtypes = F16, .tier = LARGE},
    {"?7x?2000x2x?4x128", .flavour = "mixed70 page64", .dtypes = F16, .tier = LARGE},
    {"7x700x2x3x64", .flavour = "mixed133 append", .tier = LARGE},
    {"7x700x1x2x256", .flavour = "mixed150 page1", .dtypes = BF16, .tier = LARGE},
    {"1x20001x1x7x96", .flavour = "tokens21", .dtypes = BF16, .tier = LARGE},
    {"2x600x1x4x128", .flavour = "even tokens600", .dtypes = BF16, .tier = LARGE},
    {"?7x?2000x2x?4x?256", .flavour = "mixed70", .dtypes = F16, .tier = LARGE},
    {"3x700x2x4x100", .flavour = "mixed300 append", .dtypes = BF16, .tier = LARGE},
    {"65536x3x1x2x8", .flavour = "page4", .dtypes = F16, .tier = LARGE},
    {"1x3x65536x1x8", .flavour = "tokens2 page4", .dtypes = F16, .tier = LARGE},
    {"17x131072x8x4x128", .flavour = "mixed40", .dtypes = BF16, .tier = HUGE},
    {"1x4096x8x4x128", .dtypes = BF16, .tier = SCOREBOARD, .label = "bf16 b1 32q 8kv s4096 d128"},
    {"1x65536x8x4x128", .dtypes = BF16, .tier = SCOREBOARD, .label = "bf16 b1 32q 8kv s65536 d128"},
    {"64x4096x8x4x128", .flavour = "even", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b64 32q 8kv s4096 d128"},
    {"64x8192x8x4x128", .flavour = "tokens1", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b64 32q 8kv ragged s8192 d128"},
    {"4x4096x8x4x128", .flavour = "even tokens4096", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 b4 32q 8kv prefill s4096 d128"},
    {NULL},
};

const spec paged_attention_spec = {
    .shape_form = "SEQUENCESxKEYSxKV_HEADSxGROUPxHEAD_DIM, where the longest sequence has KEYS keys",
    .least_rank = 5,
    .most_rank = 5,
    .gpu_shape = "1x4096x8x4x128",
    .simulator_shape = "2x600x1x4x64",
    .usual_dtype = UW_BF16,
    .uses_tensor_cores = true,
    .may_leave_poison = true,
    .describe = describe,
    .build = build,
    .solve = solve,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise =
        {{"sequences", "most_keys", "kv_heads", "group", "head_dim"},
         {"key j < lengths[s] of sequence s is slot j % 16 of page page_table[s][j / 16]; out[s][h] = "
          "softmax(q[s][h] . keys / sqrt(head_dim)) . values, with head h / group of the caches, or "
          "zeros if there are no keys"}},
};
