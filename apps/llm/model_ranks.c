#include "apps/llm/model_ranks.h"

#include "apps/ranks/ranks.h"

#include <stdlib.h>
#include <string.h>

static void *allocate_or_end(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) ranks_end_job("out of memory");
    return memory;
}

bool agree_on_limits(model_limits *limits, const network *net, bool fp8, failure *why) {
    if (ranks_size() == 1) return true;
    const model_config *c = &net->config;
    int mine[] = {c->vocabulary,     c->width,        c->mlp_width,        c->layers,
                  c->heads,          c->experts,      net->weights.dtype,  net->most_fused_rows,
                  limits->sequences, limits->context, limits->step_tokens, fp8};
    int first[sizeof mine / sizeof *mine];
    memcpy(first, mine, sizeof mine);
    ranks_host_broadcast(first, sizeof first);
    if (memcmp(first, mine, sizeof mine) != 0)
        return fail(why, "rank 0 has another model, other options or another kind of GPU");

    int *pages = allocate_or_end(ranks_size(), sizeof *pages);
    ranks_host_all_gather(&limits->pages, pages, sizeof *pages);
    for (int rank = 0; rank < ranks_size(); rank++)
        if (pages[rank] < limits->pages) limits->pages = pages[rank];
    free(pages);
    return true;
}

/* A step travels as this heading, and then as its pieces followed by each one's tokens and pages. A piece's
 * pointers are rank 0's, and only say whether they are NULL. */
typedef struct {
    size_t pieces, bytes;
} heading;

static size_t tokens_in(const model_piece *piece) { return piece->tokens ? piece->count : 0; }
static size_t pages_in(const model_piece *piece) { return pages_for(piece->position + piece->count); }

void send_step(const model_piece *pieces, int count) {
    if (ranks_size() == 1 || ranks_rank() > 0) return;
    heading step = {count, count * sizeof *pieces};
    for (int i = 0; i < count; i++)
        step.bytes += (tokens_in(&pieces[i]) + pages_in(&pieces[i])) * sizeof(int32_t);
    ranks_host_broadcast(&step, sizeof step);
    if (count == 0) return;

    void *message = allocate_or_end(step.bytes, 1), *end = mempcpy(message, pieces, count * sizeof *pieces);
    for (const model_piece *piece = pieces; piece < pieces + count; piece++) {
        if (piece->tokens) end = mempcpy(end, piece->tokens, tokens_in(piece) * sizeof(int32_t));
        end = mempcpy(end, piece->pages, pages_in(piece) * sizeof(int32_t));
    }
    ranks_host_broadcast(message, step.bytes);
    free(message);
}

/* NULL when there are no more steps. The caller frees the pieces. */
static model_piece *receive_step(int *count) {
    heading step;
    ranks_host_broadcast(&step, sizeof step);
    if (step.pieces == 0) return NULL;
    model_piece *pieces = allocate_or_end(step.bytes, 1);
    ranks_host_broadcast(pieces, step.bytes);

    const int32_t *next = (const int32_t *)(pieces + step.pieces);
    for (model_piece *piece = pieces; piece < pieces + step.pieces; piece++) {
        if (piece->tokens) piece->tokens = next;
        piece->seen = NULL; /* only rank 0 samples */
        piece->pages = next + tokens_in(piece);
        next = piece->pages + pages_in(piece);
    }
    *count = (int)step.pieces;
    return pieces;
}

/* Like rank 0, it submits a step before it collects the one before. */
bool model_follow(llm_model *model, failure *why) {
    int32_t *sampled = allocate_or_end(model_limits_of(model).sequences, sizeof *sampled);
    bool ok = true, in_flight = false;
    int count;
    for (model_piece *pieces; ok && (pieces = receive_step(&count)); in_flight = true) {
        ok = model_submit(model, pieces, count, why) && (!in_flight || model_collect(model, sampled, why));
        free(pieces);
    }
    ok = ok && (!in_flight || model_collect(model, sampled, why));
    free(sampled);
    return ok;
}
