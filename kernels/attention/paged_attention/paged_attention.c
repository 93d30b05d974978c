#include "tensors.h"

#include "core/op.h"

#include <inttypes.h>
#include <math.h>
#include <upwarp/paged.h>

extern const uw_rung uw_paged_attention_simple, uw_paged_attention_split, uw_paged_attention_mma,
    uw_paged_attention_short, uw_paged_attention_prefill, uw_paged_attention_wgmma;
extern const uw_op_definition uw_paged_attention_op;

static const uw_rung *const rungs[] = {&uw_paged_attention_simple,  &uw_paged_attention_split,
                                       &uw_paged_attention_mma,     &uw_paged_attention_short,
                                       &uw_paged_attention_prefill, &uw_paged_attention_wgmma};

/* Kernels count keys and rows of q in 32 bits, and round them up to whole tiles. */
enum { MOST_COUNTED = 1 << 30 };

static uw_status check_cache(const uw_tensor *cache, const uw_tensor *q) {
    if (cache->rank != 4 || cache->shape[DIM_AXIS] != q->shape[2])
        return uw_invalid("k_cache has shape %s; expected [pages, kv_heads, page_size, %" PRId64
                          "], since q has %s",
                          uw_shape_words(cache).text, q->shape[2], uw_shape_words(q).text);
    int64_t kv_heads = cache->shape[HEADS_AXIS], page_size = cache->shape[SLOT_AXIS];
    if (kv_heads == 0 || q->shape[HEADS_AXIS] % kv_heads)
        return uw_invalid("k_cache has %" PRId64 " heads; expected a divisor of q's %" PRId64, kv_heads,
                          q->shape[HEADS_AXIS]);
    if (page_size == 0 || page_size & (page_size - 1) || page_size > MOST_COUNTED)
        return uw_invalid("k_cache has pages of %" PRId64 " slots; expected a power of two up to 2^30",
                          page_size);
    return UW_OK;
}

static uw_status check_sequences(const uw_op *op, const uw_tensor *tensors) {
    const uw_tensor *table = &tensors[PAGE_TABLE];
    if (table->dtype != UW_I32 || table->rank != 2)
        return uw_invalid("page_table is %s with shape %s; expected i32 [sequences, most_pages]",
                          uw_dtype_name(table->dtype), uw_shape_words(table).text);
    int64_t sequences = table->shape[0], tokens = tensors[Q].shape[TOKEN_AXIS];
    if (sequences > MOST_COUNTED || table->shape[1] > MOST_COUNTED / tensors[K_CACHE].shape[SLOT_AXIS])
        return uw_invalid("page_table has shape %s; expected at most 2^30 sequences of 2^30 slots",
                          uw_shape_words(table).text);
    if (!tensors[QUERY_STARTS].dtype && tokens != sequences)
        return uw_invalid("q has %" PRId64 " tokens; expected query_starts, or one for each of the %" PRId64
                          " rows of page_table",
                          tokens, sequences);
    UW_TRY(uw_check_form(op, tensors, LENGTHS, uw_vector(NULL, UW_I32, sequences)));
    return uw_check_form(op, tensors, QUERY_STARTS, uw_vector(NULL, UW_I32, sequences + 1));
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_op *op = &uw_paged_attention_op.about;
    const uw_tensor *q = &tensors[Q], *cache = &tensors[K_CACHE];
    if (q->rank != 3 || q->shape[2] == 0 || q->shape[2] > MOST_HEAD_DIM)
        return uw_invalid("q has shape %s; expected [tokens, heads, head_dim], with head_dim from 1 to %d",
                          uw_shape_words(q).text, MOST_HEAD_DIM);
    if (uw_count(q) / q->shape[2] > MOST_COUNTED)
        return uw_invalid("q has shape %s; expected at most 2^30 rows", uw_shape_words(q).text);
    if (isinf((float)options[SCORE_SCALE]))
        return uw_invalid("scale is %g; expected a finite f32", options[SCORE_SCALE]);
    UW_TRY(uw_check_same_dtype(op, tensors, K_CACHE, Q));
    UW_TRY(check_cache(cache, q));
    UW_TRY(uw_check_form(op, tensors, V_CACHE, *cache));
    UW_TRY(check_sequences(op, tensors));

    bool appends = tensors[K].dtype;
    if (appends != (bool)tensors[V].dtype)
        return uw_invalid("%s is absent; expected both of k and v, or neither", appends ? "v" : "k");
    uw_tensor added =
        uw_dense(NULL, q->dtype, 3, (int64_t[]){q->shape[TOKEN_AXIS], cache->shape[HEADS_AXIS], q->shape[2]});
    UW_TRY(uw_check_form(op, tensors, K, added));
    UW_TRY(uw_check_form(op, tensors, V, added));

    tensors[OUT] = uw_dense(NULL, q->dtype, 3, q->shape);
    tensors[LSE] = uw_dense(NULL, UW_F32, 2, q->shape);
    tensors[NEW_K_CACHE] = tensors[NEW_V_CACHE] =
        appends ? uw_dense(NULL, q->dtype, 4, cache->shape) : (uw_tensor){0};
    return UW_OK;
}

/* Rows must be contiguous, and on 16-byte boundaries if they are whole chunks. The other strides are free. */
static bool has_usable_rows(const uw_tensor *tensor) {
    int last = tensor->rank - 1;
    int64_t per_chunk = UW_CHUNK_BYTES / (int64_t)uw_dtype_size(tensor->dtype);
    if (tensor->shape[last] > 1 && tensor->strides[last] != 1) return false;
    if (tensor->shape[last] % per_chunk) return true;
    for (int axis = 0; axis < last; axis++)
        if (tensor->shape[axis] > 1 && tensor->strides[axis] % per_chunk) return false;
    return (uintptr_t)tensor->data % UW_CHUNK_BYTES == 0;
}

/* A tensor without data asks for a packed copy. */
static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = 0; t < PAGED_TENSORS; t++) {
        job->tensors[t] = views[t];
        if (views[t].dtype == job->dtype && !has_usable_rows(&views[t])) job->tensors[t].data = NULL;
    }
    /* Outputs are stored four at a time, which only the copy's padded rows have room for. */
    if (views[Q].shape[2] % 8) job->tensors[OUT].data = NULL;
    /* A caller who wants no new cache has the tokens appended to a copy. */
    if (views[K].dtype && !views[NEW_K_CACHE].dtype) job->tensors[K_CACHE].data = NULL;
    if (views[V].dtype && !views[NEW_V_CACHE].dtype) job->tensors[V_CACHE].data = NULL;
    if (isnan(job->options[SCORE_SCALE])) job->options[SCORE_SCALE] = 1 / sqrt((double)views[Q].shape[2]);
}

/* The host knows only how long a sequence could be. With many, bandwidth soon matters more than latency. */
static bool all_are_short(const uw_job *job) {
    const int64_t *table = job->tensors[PAGE_TABLE].shape, *cache = job->tensors[K_CACHE].shape;
    return table[1] * cache[SLOT_AXIS] <= (table[0] * cache[HEADS_AXIS] <= job->gpu.sms ? 512 : 256);
}

/* The highest rung that applies, up to the one that is meant for the job. */
static const uw_rung *choose(const uw_job *job) {
    const uw_rung *meant = job->tensors[QUERY_STARTS].dtype ? &uw_paged_attention_wgmma
                           : all_are_short(job)             ? &uw_paged_attention_short
                                                            : &uw_paged_attention_mma;
    const uw_rung *best = rungs[0];
    for (int i = 0; rungs[i] != meant;)
        if (uw_applies(rungs[++i], job)) best = rungs[i];
    return best;
}

const uw_op_definition uw_paged_attention_op = {
    .about =
        {.name = "paged_attention",
         .family = "attention",
         .doc = "causal attention of each sequence's last tokens to its keys and values in a paged cache",
         .dtypes = 1 << UW_F16 | 1 << UW_BF16,
         .output_count = 4,
         .tensor_count = PAGED_TENSORS,
         .tensors =
             {[OUT] = {"out",
                       "q's shape: zeros for a token that sees no key, undefined for one in no sequence"},
              [LSE] = {"lse", "f32 [tokens, heads]: the log-sum-exp of the scaled scores", .optional = true,
                       .has_own_dtype = true},
              [NEW_K_CACHE] = {"new_k_cache", "k_cache with k in its slots; may be k_cache",
                               .optional = true},
              [NEW_V_CACHE] = {"new_v_cache", "v_cache with v in its slots; may be v_cache",
                               .optional = true},
              [Q] = {"q", "[tokens, heads, head_dim], with head_dim up to 256"},
              [K_CACHE] = {"k_cache", "[pages, kv_heads, page_size, head_dim]; page_size is a power of two",
                           .updated_by = NEW_K_CACHE},
              [V_CACHE] = {"v_cache", "k_cache's shape", .updated_by = NEW_V_CACHE},
              [PAGE_TABLE] = {"page_table", "i32 [sequences, most_pages]: each sequence's pages, in order",
                              .has_own_dtype = true},
              [LENGTHS] = {"lengths", "i32 [sequences]: the keys of each, counting this call's tokens",
                           .has_own_dtype = true},
              [QUERY_STARTS] =
                  {"query_starts",
                   "i32 [sequences + 1]: where each one's tokens start; without it each has one",
                   .optional = true, .has_own_dtype = true},
              [K] = {"k", "[tokens, kv_heads, head_dim]: keys to append first", .optional = true},
              [V] = {"v", "k's shape: values to append first", .optional = true}},
         .option_count = 1,
         .options = {[SCORE_SCALE] = {"scale", "multiplies the scores; 1 / sqrt(head_dim) if unset",
                                      UW_OPTION_REAL, NAN}},
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_paged_attention(uw_context *ctx, uw_tensor out, uw_tensor lse, uw_tensor q, uw_tensor k,
                             uw_tensor v, const uw_paged_batch *batch, double scale) {
    if (!batch) return uw_invalid("paged_attention: batch is NULL; expected a cache and its page table");
    uw_tensor tensors[PAGED_TENSORS] = {[OUT] = out,
                                        [LSE] = lse,
                                        [Q] = q,
                                        [K_CACHE] = batch->k_cache,
                                        [V_CACHE] = batch->v_cache,
                                        [PAGE_TABLE] = batch->page_table,
                                        [LENGTHS] = batch->lengths,
                                        [QUERY_STARTS] = batch->query_starts,
                                        [K] = k,
                                        [V] = v};
    if (k.dtype) {
        tensors[NEW_K_CACHE] = batch->k_cache;
        tensors[NEW_V_CACHE] = batch->v_cache;
    }
    return uw_call(ctx, &uw_paged_attention_op.about, tensors, &scale);
}
