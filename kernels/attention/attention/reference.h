/* Attention's inputs and its scores in float64, for the specs of both directions. `q` is the number of the
 * tensor q, which the other inputs follow.
 *
 * A flavour is any of these words:
 *   bool, additive, wide   a mask in bool, q's dtype or f32, which the heads share
 *   stripes                that mask hides whole squares, leaves others alone, and barely marks the rest
 *   documents              that mask is causal within short documents, and all of them see the first key
 *   padding                a bool mask on the keys alone, whose first hidden key is NaN
 *   blocks                 a block mask
 *   packed                 the batch is packed, with the length as its mean, and NaN in unused rows
 *   apart, bad             with offsets for queries and for keys; with a last offset that is too great
 *   low, high              scores under -5e4; over 65504
 *   sharp                  scores so far apart that a later tile's may dwarf all before */
#pragma once

#include "device/attention/inputs.h"
#include "harness/spec.h"

#include <float.h>

#define ATTENTION_SHAPE_FORM "BATCHxHEADSxQUERIESxSIZE, then optionally xKEYS, xKV_HEADS and xVALUE_SIZE"

typedef struct {
    int64_t batch, heads, queries, size, keys, kv_heads, value_size;
} attention_sizes;

static inline attention_sizes sizes_of(const problem *p) {
    const int64_t *s = p->shape;
    return (attention_sizes){
        s[0], s[1], s[2], s[3], s[p->rank > 4 ? 4 : 2], s[p->rank > 5 ? 5 : 1], s[p->rank > 6 ? 6 : 3]};
}

static inline bool has_built_mask(const problem *p) {
    return flavour_includes(p, "stripes") || flavour_includes(p, "documents");
}

static inline void describe_attention(problem *p, int q) {
    attention_sizes n = sizes_of(p);
    uw_tensor *inputs = &p->tensors[q];
    recipe *recipes = &p->recipes[q];
    if (flavour_includes(p, "packed")) {
        require(p, n.batch * n.queries > 1 && n.batch * n.keys > 1, "the first and last rows are unused");
        inputs[INPUT_OFFSETS] = flavour_includes(p, "apart") ? uw_matrix(NULL, UW_I32, 2, n.batch + 1)
                                                             : uw_vector(NULL, UW_I32, n.batch + 1);
        recipes[INPUT_OFFSETS].kind = GIVEN;
        p->has_bad_data = flavour_includes(p, "bad");
        n.queries *= n.batch, n.keys *= n.batch, n.batch = 1;
    }
    inputs[INPUT_Q] = uw_dense(NULL, p->dtype, 4, (int64_t[]){n.batch, n.heads, n.queries, n.size});
    inputs[INPUT_K] = uw_dense(NULL, p->dtype, 4, (int64_t[]){n.batch, n.kv_heads, n.keys, n.size});
    inputs[INPUT_V] = uw_dense(NULL, p->dtype, 4, (int64_t[]){n.batch, n.kv_heads, n.keys, n.value_size});
    recipes[INPUT_Q].spread =
        flavour_includes(p, "sharp") ? 128 : 4; /* so that the weights are far from even */
    if (flavour_includes(p, "low") || flavour_includes(p, "high")) {
        recipes[INPUT_Q].centre = flavour_includes(p, "low") ? -200 : 200;
        recipes[INPUT_K].centre = 200;
    }

    uw_dtype mask = flavour_includes(p, "wide")       ? UW_F32
                    : flavour_includes(p, "additive") ? p->dtype
                                                      : UW_BOOL;
    if (mask != UW_BOOL || flavour_includes(p, "bool"))
        inputs[INPUT_MASK] = uw_dense(NULL, mask, 4, (int64_t[]){n.batch, 1, n.queries, n.keys});
    if (flavour_includes(p, "padding"))
        inputs[INPUT_MASK] = uw_dense(NULL, mask, 4, (int64_t[]){n.batch, 1, 1, n.keys});
    if (has_built_mask(p)) recipes[INPUT_MASK].kind = GIVEN;
    int64_t side = (int64_t)p->options[BLOCK_SIZE];
    if (flavour_includes(p, "blocks"))
        inputs[INPUT_BLOCK_MASK] =
            uw_dense(NULL, UW_BOOL, 3,
                     (int64_t[]){n.heads, (n.queries + side - 1) / side, (n.keys + side - 1) / side});
}

/* Every fourth packed sequence is empty. Unless they are "bad", they leave the first and last rows unused. */
static inline int64_t packed_start(const problem *p, bool of_keys, int64_t sequence) {
    attention_sizes n = sizes_of(p);
    int64_t mean = of_keys ? n.keys : n.queries;
    if (sequence == n.batch) return n.batch * mean - !p->has_bad_data;
    if (sequence % 4 == 3) sequence--;
    return sequence ? sequence * mean - (int64_t)(scramble(sequence + mean) % (uint64_t)mean) : 1;
}

static inline bool stripes_hide(const int64_t *index, int64_t number) {
    enum { SIDE = 128, RARELY = 64 };
    int64_t stripe = (index[0] + index[2] / SIDE + index[3] / SIDE) % 3;
    return stripe == 0 || (stripe == 2 && scramble(number) % RARELY == 0);
}

static inline bool documents_hide(const int64_t *index) {
    int64_t length = 45 + index[0], query = index[2], key = index[3];
    return key > query || (key > 0 && key / length != query / length);
}

static inline void build_mask(const problem *p, const uw_tensor *mask, char *array) {
    size_t size = uw_dtype_size(mask->dtype);
    for (int64_t i = 0, index[4]; i < uw_count(mask); i++) {
        index_of(mask, i, index);
        bool hidden = flavour_includes(p, "stripes") ? stripes_hide(index, i) : documents_hide(index);
        element e = nearest_element(mask->dtype == UW_BOOL ? !hidden : hidden ? -INFINITY : 0.0, mask->dtype);
        memcpy(array + i * size, &e, size);
    }
}

static inline void build_attention(const problem *p, int q, void *const *arrays) {
    if (has_built_mask(p)) build_mask(p, &p->tensors[q + INPUT_MASK], arrays[q + INPUT_MASK]);
    int32_t *offsets = arrays[q + INPUT_OFFSETS];
    int64_t count = p->shape[0] + 1;
    for (int64_t i = 0; offsets && i < uw_count(&p->tensors[q + INPUT_OFFSETS]); i++)
        offsets[i] = (int32_t)packed_start(p, i / count, i % count);
    if (offsets && p->has_bad_data) offsets[count - 1] = INT32_MAX;
}

/* A mask hides all of the first row and the start of the second. The third is as low as its dtype goes. */
static inline void plant_attention(problem *p, int q) {
    int64_t keys = p->tensors[q + INPUT_K].shape[ROW_AXIS];
    uw_dtype mask = p->tensors[q + INPUT_MASK].dtype;
    if (flavour_includes(p, "padding")) {
        plant_values(p, q + INPUT_MASK, 0, 1, 0);
        plant_values(p, q + INPUT_K, 0, 1, NAN);
    } else if (mask != UW_NO_DTYPE && !has_built_mask(p)) {
        float hidden = mask == UW_BOOL ? 0 : -INFINITY;
        plant_values(p, q + INPUT_MASK, 0, keys, hidden);
        plant_values(p, q + INPUT_MASK, keys, keys * 3 / 4, hidden);
        if (mask == UW_F32 || mask == UW_BF16) plant_values(p, q + INPUT_MASK, 2 * keys, keys, -FLT_MAX);
    }
    for (int t = q; flavour_includes(p, "packed") && t <= q + INPUT_V; t++) {
        plant_values(p, t, 0, 1, NAN);
        if (!p->has_bad_data) plant_values(p, t, uw_count(&p->tensors[t]) - 1, 1, NAN);
    }
}

/* A query, and the keys [first_key, end_key) that its sequence, `causal` and `window` leave it. */
typedef struct {
    int64_t batch, head, kv_head, query;
    int64_t first_key, end_key;
    int64_t key_zero, position; /* where its sequence's keys start, and where it stands among those */
} attention_row;

static inline attention_row attention_row_at(const problem *p, int64_t batch, int64_t head, int64_t query) {
    attention_sizes n = sizes_of(p);
    attention_row row = {batch, head, head / (n.heads / n.kv_heads), query};
    int64_t query_zero = 0;
    if (flavour_includes(p, "packed")) {
        int64_t sequence = query / n.queries;
        while (sequence < n.batch && packed_start(p, false, sequence + 1) <= query) sequence++;
        query_zero = packed_start(p, false, sequence);
        if (sequence == n.batch || query < query_zero) return row;
        row.key_zero = packed_start(p, true, sequence);
        n.queries = packed_start(p, false, sequence + 1) - query_zero;
        n.keys = packed_start(p, true, sequence + 1) - row.key_zero;
    }
    row.position = query - query_zero + (p->options[TOP_LEFT] != 0 ? 0 : n.keys - n.queries);
    double window = p->options[WINDOW] != 0 ? p->options[WINDOW] : INFINITY, at = (double)row.position;
    double first = fmax(at - window + 1, 0), end = at + (p->options[CAUSAL] != 0 ? 1 : window);
    row.first_key = row.key_zero + (int64_t)first;
    row.end_key = row.key_zero + (int64_t)fmax(fmin(end, (double)n.keys), first);
    return row;
}

static inline bool pattern_shows(const problem *p, double position, double key) {
    double side = p->options[BLOCK_SIZE];
    switch ((int)p->options[PATTERN]) {
    case UW_PATTERN_CHUNKS: return floor(position / side) == floor(key / side);
    default: return true;
    }
}

static inline double attention_scale(const problem *p) {
    return isnan(p->options[SCALE]) ? 1 / sqrt((double)sizes_of(p).size) : p->options[SCALE];
}

/* A row of q, or with a kv_head of k or v. */
static inline line head_line(const problem *p, int tensor, int64_t batch, int64_t head, int64_t row) {
    return line_through(p, tensor, (int64_t[]){batch, head, row, 0}, SIZE_AXIS);
}

/* What is added to the score of one of the row's keys: -infinity if it is hidden. */
static inline double attention_bias(const problem *p, int q, const attention_row *row, int64_t key) {
    int64_t side = (int64_t)p->options[BLOCK_SIZE];
    if (!pattern_shows(p, (double)row->position, (double)(key - row->key_zero))) return -INFINITY;
    if (p->tensors[q + INPUT_BLOCK_MASK].dtype != UW_NO_DTYPE &&
        input_at(p, q + INPUT_BLOCK_MASK, (int64_t[]){row->head, row->query / side, key / side}) == 0)
        return -INFINITY;
    const uw_tensor *mask = &p->tensors[q + INPUT_MASK];
    if (mask->dtype == UW_NO_DTYPE) return 0;
    double value =
        input_at(p, q + INPUT_MASK, (int64_t[]){row->batch, 0, mask->shape[2] > 1 ? row->query : 0, key});
    return mask->dtype != UW_BOOL ? value : value != 0 ? 0 : -INFINITY;
}

/* The score of one of the row's keys, and how far off f32 may have it. `query` holds the row of q. */
static inline expectation attention_score(const problem *p, int q, const attention_row *row,
                                          const double *query, int64_t key) {
    double bias = attention_bias(p, q, row, key), product = 0, magnitude = 0, scale = attention_scale(p);
    if (bias == -INFINITY) return (expectation){bias};
    line k = head_line(p, q + INPUT_K, row->batch, row->kv_head, key);
    for (int64_t i = 0; i < k.length; i++) {
        double term = query[i] * value_on(k, i);
        product += term, magnitude += fabs(term);
    }
    return (expectation){product * scale + bias, 8 * F32_ROUNDING * (magnitude * fabs(scale) + 2)};
}

/* How many scores the lengths, `causal` and `window` leave visible. */
static inline double visible_scores(const problem *p, int q) {
    const int64_t *shape = p->tensors[q].shape;
    int64_t scores = 0;
    for (int64_t query = 0; shape[HEAD_AXIS] && query < shape[ROW_AXIS]; query++) {
        attention_row row = attention_row_at(p, 0, 0, query);
        scores += row.end_key - row.first_key;
    }
    return (double)(shape[BATCH_AXIS] * shape[HEAD_AXIS]) * (double)scores;
}
