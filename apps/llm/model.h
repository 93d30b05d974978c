/* A language model on the GPU: its weights, its pool of key and value pages, and one step of work at a time.
 *
 * A step is a list of pieces, each some consecutive tokens of one sequence: one token to decode, or a chunk
 * of a prompt. Steps are submitted without waiting and collected in order, so that the caller plans the next
 * while the GPU runs this one. The model knows nothing of requests, or of who owns a page. One thread at a
 * time may use it.
 *
 * In a job of several ranks (apps/ranks/ranks.h), each opens the model and holds its share. Rank 0 uses it as
 * if it were whole, and the others call model_follow. */
#pragma once

#include "apps/files/failure.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MODEL_PAGE_TOKENS = 16,
    MODEL_STEPS_IN_FLIGHT = 2, /* submitted and not yet collected */
};

static inline int pages_for(int tokens) {
    return tokens / MODEL_PAGE_TOKENS + (tokens % MODEL_PAGE_TOKENS > 0);
}

typedef struct llm_model llm_model;

/* How a step decodes. The slower ways are there to be measured: each lacks one more idea. */
typedef enum {
    DECODE_FASTEST,  /* fused layers, whose weights stream in while earlier kernels run */
    DECODE_FUSED,    /* fused layers, each of which waits its turn */
    DECODE_GRAPH,    /* a kernel for each op, in a graph */
    DECODE_SEPARATE, /* a kernel for each op, launched one by one */
} model_decoding;

/* Zero asks for the default. */
typedef struct {
    bool fp8;        /* rounds the matrices to e4m3 as they load, with a scale for each row */
    int pages;       /* default: what free memory holds, up to a full context for every sequence */
    int sequences;   /* the most pieces in a step; default 256 */
    int step_tokens; /* the most tokens in a step; default 2048 */
    int context;     /* the most tokens in a sequence; default: the model's own limit */
    model_decoding decoding;
} model_options;

/* The options as they were settled. */
typedef struct {
    int vocabulary, pages, sequences, step_tokens, context;
} model_limits;

typedef struct {
    float temperature;        /* 0 takes the likeliest token */
    float top_p;              /* 1 keeps all */
    int top_k;                /* 0 keeps all */
    uint64_t seed;            /* with the token's position, it fixes the draw */
    float repetition_penalty; /* 0 or 1 is none */
} model_sampling;

static inline bool penalises(model_sampling how) {
    return how.repetition_penalty > 0 && how.repetition_penalty != 1;
}

/* The size of a set of tokens, with a bit for each. */
static inline int words_for(int vocabulary) { return (vocabulary + 31) / 32; }

typedef struct {
    const int32_t *tokens; /* NULL: one token, that which piece `follows` of the step before samples */
    int follows;
    int count;
    int position;         /* of the first token; the pages already hold all before it */
    const int32_t *pages; /* the sequence's page table, enough for position + count tokens */
    model_sampling sampling;
    const uint32_t *seen; /* if it penalises: the set of the sequence's tokens, which may lack the last */
} model_piece;

/* Loads config.json and the safetensors of a folder onto the current device. NULL on failure. */
llm_model *model_open(const char *folder, const model_options *options, failure *why);

/* Waits for the GPU and frees everything. NULL is allowed. */
void model_close(llm_model *model);

model_limits model_limits_of(const llm_model *model);

/* Of GPU memory, on this rank. */
size_t model_weight_bytes(const llm_model *model);

/* Runs the steps that rank 0 submits, until it closes its model. */
bool model_follow(llm_model *model, failure *why);

/* Starts a step, and keeps none of the caller's memory. Every piece samples a token after its last: ignore
 * that of a chunk that does not end its prompt. Steps run in order, so a page may be given to another
 * sequence as soon as the last step that uses it has been submitted. No two pieces may write to one page. */
bool model_submit(llm_model *model, const model_piece *pieces, int count, failure *why);

/* Waits for the oldest step in flight, and gives the token that each of its pieces sampled. */
bool model_collect(llm_model *model, int32_t *tokens, failure *why);

/* Waits, and copies the `vocabulary` logits that follow one piece of the last step submitted. */
bool model_read_logits(llm_model *model, int piece, float *logits, failure *why);
