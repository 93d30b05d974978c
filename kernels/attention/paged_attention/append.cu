// What every rung does first: the new tokens' keys and values go to their slots. A block takes one token.
#include "batch.cuh"

constexpr int THREADS = 128;

// A Piece is a chunk where rows are whole chunks, and otherwise one element.
template <typename Piece> static __global__ void paged_append(paged_batch b, strided_rows k, strided_rows v) {
    wait_for_earlier_kernels();
    int token = blockIdx.x;
    paged_sequence s = sequence_of_token(b, token);
    int key = keys_seen_by(s, token - s.first_token) - 1;
    if (s.tokens == 0 || key < 0) return;
    int page = listed_page(b, s.number, key), slot = slot_of(b, key);
    if (checked_page(b, page) != page) return;

    int per_row = b.head_dim * sizeof(uint16_t) / sizeof(Piece);
    for (int64_t i = threadIdx.x; i < (int64_t)b.kv_heads * per_row; i += THREADS) {
        int head = i / per_row, at = i % per_row;
        Piece of_key = ((Piece *)row_of<uint16_t>(k, token, head))[at];
        Piece of_value = ((Piece *)row_of<uint16_t>(v, token, head))[at];
        ((Piece *)row_of<uint16_t>(b.k_cache, page, head, slot))[at] = of_key;
        ((Piece *)row_of<uint16_t>(b.v_cache, page, head, slot))[at] = of_value;
    }
}

static strided_rows rows_of(const uw_tensor *tensor) {
    return {(uint16_t *)tensor->data, tensor->strides[0], tensor->strides[HEADS_AXIS],
            tensor->rank == 4 ? tensor->strides[SLOT_AXIS] : 0};
}

// A new cache that is not the old one starts as its copy.
static strided_rows cache_to_use(const uw_job *job, int which) {
    const uw_tensor *from = &job->tensors[which], *to = cache_in_use(job, which);
    if (to->data != from->data) uw_copy(job, to, from);
    return rows_of(to);
}

paged_batch uw_append_to_pages(const uw_job *job) {
    const uw_tensor *tensors = job->tensors, *table = &tensors[PAGE_TABLE];
    const int64_t *cache = tensors[K_CACHE].shape, *q = tensors[Q].shape;
    paged_batch b = {
        .out = rows_of(&tensors[OUT]),
        .q = rows_of(&tensors[Q]),
        .k_cache = cache_to_use(job, K_CACHE),
        .v_cache = cache_to_use(job, V_CACHE),
        .lse = data<float>(job, LSE),
        .page_table = data<int>(job, PAGE_TABLE),
        .lengths = data<int>(job, LENGTHS),
        .query_starts = data<int>(job, QUERY_STARTS),
        .table_pitch = table->strides[0],
        .sequences = (int)table->shape[0],
        .tokens = (int)q[TOKEN_AXIS],
        .kv_heads = (int)cache[HEADS_AXIS],
        .group = (int)(q[HEADS_AXIS] / cache[HEADS_AXIS]),
        .head_dim = (int)cache[DIM_AXIS],
        .by_group = divisor_of(max(q[HEADS_AXIS] / cache[HEADS_AXIS], (int64_t)1)),
        .pages = cache[PAGE_AXIS] < INT32_MAX ? (int)cache[PAGE_AXIS] : INT32_MAX,
        .page_shift = __builtin_ctzll(cache[SLOT_AXIS]),
        .most_keys = cache[PAGE_AXIS] ? (int)(table->shape[1] * cache[SLOT_AXIS]) : 0,
        .scale = (float)job->options[SCORE_SCALE],
        .bad_data = job->bad_data,
    };
    if (uw_has_elements(&tensors[K]))
        launch(job, b.head_dim % PER_CHUNK<uint16_t> ? paged_append<uint16_t> : paged_append<chunk>,
               {b.tokens, THREADS}, b, rows_of(&tensors[K]), rows_of(&tensors[V]));
    return b;
}
