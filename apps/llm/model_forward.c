/* Uses ops: fused_linear paged_attention sample sort embedding gemm gemv rmsnorm rope activation add */
#include "apps/llm/model_forward.h"

#include "apps/ranks/ranks.h"

#include <math.h>
#include <upwarp/paged.h>

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        uw_status status_ = (call);                                                                          \
        if (status_ != UW_OK) return status_;                                                                \
    } while (0)

static const uw_tensor ABSENT;

/* One step's views of the buffers and the inputs. */
typedef struct {
    const network *net;
    activations at;
    uw_tensor places;
    uw_paged_batch batch; /* its caches are those of the block under way */
} pass;

static bool is_divided(const network *net) { return net->share.ranks > 1; }

bool allocate_activations(network *net, const model_limits *limits, gpu_memory *memory, failure *why) {
    const model_config *c = &net->config;
    activations *a = &net->buffers;
    uw_dtype dtype = net->weights.dtype;
    int64_t rows = limits->step_tokens, head = c->head_width;
    a->tokens = a->table_rows = uw_matrix(NULL, UW_F32, rows, 1);
    a->hidden = a->normalised = uw_matrix(NULL, dtype, rows, c->width);
    a->qkv = uw_matrix(NULL, dtype, rows, (c->heads + 2 * c->kv_heads) * head);
    a->attended = uw_matrix(NULL, dtype, rows, c->heads * head);
    a->gate_and_up = uw_matrix(NULL, dtype, rows, 2 * (int64_t)c->mlp_width);
    a->activated = uw_matrix(NULL, dtype, rows, c->mlp_width);
    a->router_logits = uw_matrix(NULL, UW_F32, rows, c->experts);
    a->update = a->hidden;
    a->last = uw_matrix(NULL, dtype, limits->sequences, c->width);
    a->last_tokens = uw_matrix(NULL, UW_F32, limits->sequences, 1);
    a->logits = a->gathered =
        uw_matrix(NULL, UW_F32, limits->sequences, (int64_t)net->share.ranks * net->share.tokens_each);
    uw_tensor *all[] = {&a->tokens,    &a->hidden, &a->normalised,  &a->qkv,    &a->attended, &a->gate_and_up,
                        &a->activated, &a->last,   &a->last_tokens, &a->logits, NULL};
    const char *what = "a step's activations";
    for (uw_tensor **buffer = all; *buffer; buffer++)
        if (!gpu_allocate(memory, *buffer, what, why)) return false;
    if (c->experts && !gpu_allocate(memory, &a->router_logits, what, why)) return false;
    if ((c->experts || is_divided(net)) && !gpu_allocate(memory, &a->update, what, why)) return false;
    return !is_divided(net) ||
           (gpu_allocate(memory, &a->table_rows, what, why) && gpu_allocate(memory, &a->gathered, what, why));
}

static bool fuses(const network *net, int64_t rows) { return rows <= net->most_fused_rows; }

uw_tensor logits_of(const network *net, int pieces) {
    uw_tensor logits = slice(slice(net->buffers.logits, 0, 0, pieces), 1, 0, net->config.vocabulary);
    if (!fuses(net, pieces)) logits.dtype = net->weights.dtype;
    return logits;
}

static uw_tensor row_of(uw_tensor matrix, int64_t row) {
    return matrix.dtype ? uw_vector(slice(matrix, 0, row, 1).data, matrix.dtype, matrix.shape[1]) : matrix;
}

/* [rows, heads * head_width] as [rows, heads, head_width]. */
static uw_tensor as_heads(const pass *p, uw_tensor matrix) {
    int64_t width = p->net->config.head_width;
    return (uw_tensor){matrix.data,
                       matrix.dtype,
                       3,
                       {matrix.shape[0], matrix.shape[1] / width, width},
                       {matrix.strides[0], width, 1}};
}

/* y = x weight^T + c, where c is absent, a bias or a residual. */
static uw_status product(const pass *p, uw_tensor y, uw_tensor x, uw_tensor weight, uw_tensor c) {
    if (x.shape[0] > 1) return uw_gemm(p->net->ctx, y, x, uw_transposed(weight), c, 1, 1);
    return uw_gemv(p->net->ctx, row_of(y, 0), weight, row_of(x, 0), ABSENT, c.rank == 2 ? row_of(c, 0) : c, 1,
                   1);
}

/* One launch, or a kernel for each op. No layer here has both a bias and a residual. */
static uw_status apply(const pass *p, uw_tensor y, uw_tensor x, const uw_linear_layer *layer,
                       uw_tensor residual) {
    uw_context *ctx = p->net->ctx;
    if (fuses(p->net, x.shape[0])) return uw_fused_linear(ctx, y, x, layer, residual);
    if (layer->norm.dtype) {
        uw_tensor normalised = slice(p->at.normalised, 0, 0, x.shape[0]);
        TRY(uw_rmsnorm(ctx, normalised, x, layer->norm, 1, layer->eps));
        x = normalised;
    }
    if (!layer->gated) return product(p, y, x, layer->weight, residual.dtype ? residual : layer->bias);
    int64_t width = y.shape[1];
    TRY(product(p, p->at.gate_and_up, x, layer->weight, layer->bias));
    return uw_swiglu(ctx, y, slice(p->at.gate_and_up, 1, 0, width),
                     slice(p->at.gate_and_up, 1, width, width));
}

static uw_rope_options rope_of(const model_config *config) {
    uw_rope_options rope = uw_rope_defaults(UW_ROPE_HALVES);
    rope_scaling scaling = config->rope_scaling;
    rope.base = config->rope_theta;
    if (scaling.factor == 0) return rope;
    rope.scaling = UW_ROPE_LLAMA3, rope.factor = scaling.factor,
    rope.original_length = scaling.original_context;
    rope.low_freq_factor = scaling.low_frequency_factor,
    rope.high_freq_factor = scaling.high_frequency_factor;
    return rope;
}

static uw_status attend_separately(const pass *p, const attention_weights *w) {
    const model_config *c = &p->net->config;
    uw_context *ctx = p->net->ctx;
    uw_tensor heads = as_heads(p, p->at.qkv), turned = slice(heads, 1, 0, c->heads + c->kv_heads);
    uw_tensor q = slice(heads, 1, 0, c->heads), k = slice(heads, 1, c->heads, c->kv_heads);
    uw_tensor v = slice(heads, 1, c->heads + c->kv_heads, c->kv_heads), positions = p->places;
    positions.rank = 1;
    TRY(apply(p, p->at.qkv, p->at.hidden, &w->qkv, ABSENT));
    if (w->head_norms.dtype) {
        TRY(uw_rmsnorm(ctx, q, q, row_of(w->head_norms, 0), 1, c->norm_epsilon));
        TRY(uw_rmsnorm(ctx, k, k, row_of(w->head_norms, 1), 1, c->norm_epsilon));
    }
    TRY(uw_rope(ctx, turned, turned, positions, rope_of(c)));
    return uw_paged_attention(ctx, as_heads(p, p->at.attended), ABSENT, q, k, v, &p->batch, NAN);
}

static uw_status attend_fused(const pass *p, const attention_weights *w) {
    uw_tensor q = slice(p->at.qkv, 1, 0, p->at.attended.shape[1]);
    uw_qkv_heads heads = {p->batch.k_cache, p->batch.v_cache, p->net->weights.frequencies, p->places,
                          w->head_norms};
    TRY(uw_fused_linear_qkv(p->net->ctx, q, p->at.hidden, &w->qkv, &heads));
    return uw_paged_attention(p->net->ctx, as_heads(p, p->at.attended), ABSENT, as_heads(p, q), ABSENT,
                              ABSENT, &p->batch, NAN);
}

static void sum_over_ranks(const pass *p, uw_tensor parts) {
    ranks_all_reduce(parts.data, (size_t)uw_count(&parts), parts.dtype, p->net->stream);
}

/* The hidden state is far larger than an update, and would lose more to a rounding on each rank. So it is
 * added last. */
static uw_status add_update(const pass *p) {
    sum_over_ranks(p, p->at.update);
    return uw_add(p->net->ctx, p->at.hidden, p->at.hidden, p->at.update, 1);
}

/* A rank has some of the columns of x and of the weight, and so a part of each sum. */
static uw_status add_layer(const pass *p, uw_tensor x, const uw_linear_layer *layer) {
    if (!is_divided(p->net)) return apply(p, p->at.hidden, x, layer, p->at.hidden);
    TRY(apply(p, p->at.update, x, layer, ABSENT));
    return add_update(p);
}

/* The two halves of a block. Each adds its result to the hidden state. */
static uw_status add_attention(const pass *p, const attention_weights *w) {
    TRY(fuses(p->net, p->at.hidden.shape[0]) ? attend_fused(p, w) : attend_separately(p, w));
    return add_layer(p, p->at.attended, &w->output);
}

static uw_status add_mlp(const pass *p, const mlp_weights *w) {
    TRY(apply(p, p->at.activated, p->at.hidden, &w->gate_and_up, ABSENT));
    return add_layer(p, p->at.activated, &w->down);
}

/* The router's logits stay in f32 for any number of rows, since 16 bits would often tie two experts. */
static uw_status add_mixture(const pass *p, const mixture_weights *w) {
    const model_config *c = &p->net->config;
    uw_context *ctx = p->net->ctx;
    uw_router router = {p->at.router_logits, c->experts_per_token, UW_SCORE_SOFTMAX, c->renormalise};
    TRY(uw_rmsnorm(ctx, p->at.normalised, p->at.hidden, w->norm, 1, c->norm_epsilon));
    TRY(uw_fused_linear(ctx, router.logits, p->at.normalised, &w->router, ABSENT));
    TRY(uw_moe(ctx, p->at.update, NULL, p->at.normalised, &router, &w->experts));
    return add_update(p);
}

/* The host does not know the tokens that the step before is still sampling, so they are looked up here. That
 * is an embedding one word wide, which copies their bits. */
static uw_status embed(const pass *p, const step_inputs *inputs, int rows) {
    uw_tensor table =
        uw_matrix(inputs->device, UW_F32, (int64_t)(inputs->offsets[SOURCES] / sizeof(float)), 1);
    TRY(uw_embedding(p->net->ctx, p->at.tokens, table, input_vector(inputs, SOURCES, UW_I32, rows)));
    const model_weights *w = &p->net->weights;
    uw_tensor tokens = uw_vector(p->at.tokens.data, UW_I32, rows);
    if (!is_divided(p->net)) return uw_embedding(p->net->ctx, p->at.hidden, w->embeddings, tokens);

    /* One rank has each token's row, and the others find zeros. */
    TRY(uw_embedding(p->net->ctx, p->at.table_rows, w->row_of_token, tokens));
    TRY(uw_embedding(p->net->ctx, p->at.hidden, w->embeddings,
                     uw_vector(p->at.table_rows.data, UW_I32, rows)));
    sum_over_ranks(p, p->at.hidden);
    return UW_OK;
}

static uw_status find_logits(const pass *p, uw_tensor last) {
    const network *net = p->net;
    int64_t pieces = last.shape[0], each = net->share.tokens_each, ranks = net->share.ranks;
    uw_tensor logits = logits_of(net, (int)pieces);
    if (!is_divided(net)) return apply(p, logits, last, &net->weights.head, ABSENT);

    uw_tensor all = uw_dense(p->at.gathered.data, logits.dtype, 3, (int64_t[]){ranks, pieces, each});
    uw_tensor mine = uw_matrix(slice(all, 0, net->share.rank, 1).data, logits.dtype, pieces, each);
    TRY(apply(p, slice(mine, 1, 0, net->share.tokens.count), last, &net->weights.head, ABSENT));
    ranks_all_gather(mine.data, all.data, bytes_of(&mine), net->stream);
    if (net->share.rank > 0) return UW_OK;

    /* Adding zero is a copy between views. This one puts each piece's logits side by side. */
    uw_tensor by_piece = {logits.data, logits.dtype, 3, {ranks, pieces, each}, {each, ranks * each, 1}};
    void *zero = slice(net->weights.embeddings, 0, net->share.tokens.count, 1).data;
    return uw_add(net->ctx, by_piece, all, uw_vector(zero, logits.dtype, 1), 1);
}

/* A piece's last row, of a matrix that has a row for each token. In a decoding step it is the only one. */
static uw_status keep_last_rows(const pass *p, const step_inputs *inputs, step_shape shape, uw_tensor *rows,
                                uw_tensor room) {
    if (shape.decodes) return UW_OK;
    uw_tensor all = *rows;
    *rows = slice(room, 0, 0, shape.pieces);
    return uw_embedding(p->net->ctx, *rows, all, input_vector(inputs, LAST_ROWS, UW_I32, shape.pieces));
}

static uw_status draw(const pass *p, const step_inputs *inputs, step_shape shape, uw_tensor sampled) {
    int count = shape.pieces;
    uw_sampling how = {
        input_vector(inputs, TEMPERATURES, UW_F32, count), input_vector(inputs, TOP_KS, UW_I32, count),
        input_vector(inputs, TOP_PS, UW_F32, count), input_vector(inputs, SEEDS, UW_I64, count),
        input_vector(inputs, DRAWS, UW_I32, count)};
    if (shape.penalises) {
        uw_tensor latest = p->at.tokens;
        TRY(keep_last_rows(p, inputs, shape, &latest, p->at.last_tokens));
        how.repetition_penalty = input_vector(inputs, PENALTIES, UW_F32, count);
        how.latest = uw_vector(latest.data, UW_I32, count);
        how.seen = seen_tokens_of(inputs, shape);
    }
    return uw_sample(p->net->ctx, sampled, logits_of(p->net, count), how);
}

static uw_status predict(const pass *p, const step_inputs *inputs, step_shape shape, uw_tensor sampled) {
    uw_tensor last = p->at.hidden;
    TRY(keep_last_rows(p, inputs, shape, &last, p->at.last));
    TRY(find_logits(p, last));
    if (p->net->share.rank == 0) TRY(draw(p, inputs, shape, sampled));
    ranks_broadcast(sampled.data, bytes_of(&sampled), p->net->stream);
    return UW_OK;
}

static pass begin_pass(const network *net, const step_inputs *inputs, step_shape shape) {
    pass p = {net, net->buffers, uw_matrix(inputs->device + inputs->offsets[PLACES], UW_I32, shape.rows, 2)};
    uw_tensor *by_row[] = {&p.at.tokens,
                           &p.at.hidden,
                           &p.at.normalised,
                           &p.at.qkv,
                           &p.at.attended,
                           &p.at.gate_and_up,
                           &p.at.activated,
                           &p.at.router_logits,
                           &p.at.update,
                           &p.at.table_rows,
                           NULL};
    for (uw_tensor **buffer = by_row; *buffer; buffer++) (*buffer)->shape[0] = shape.rows;
    p.batch.page_table = page_table_of(inputs, shape);
    p.batch.lengths = input_vector(inputs, LENGTHS, UW_I32, shape.pieces);
    if (!shape.decodes) p.batch.query_starts = input_vector(inputs, STARTS, UW_I32, shape.pieces + 1);
    return p;
}

uw_status model_forward(const network *net, const step_inputs *inputs, step_shape shape, uw_tensor sampled) {
    pass p = begin_pass(net, inputs, shape);
    int64_t pages = net->cache.shape[0] / 2 / net->config.layers;
    TRY(embed(&p, inputs, shape.rows));
    for (int64_t i = 0; i < net->config.layers; i++) {
        p.batch.k_cache = slice(net->cache, 0, 2 * i * pages, pages);
        p.batch.v_cache = slice(net->cache, 0, (2 * i + 1) * pages, pages);
        const block_weights *block = &net->weights.blocks[i];
        TRY(add_attention(&p, &block->attention));
        TRY(net->config.experts ? add_mixture(&p, &block->mixture) : add_mlp(&p, &block->mlp));
    }
    return predict(&p, inputs, shape, sampled);
}
