/* The calls to the library that make up one step. Nothing here waits or allocates, so a graph can record it.
 */
#pragma once

#include "apps/llm/model_inputs.h"
#include "apps/llm/model_weights.h"

/* Each has a row for every token of the largest step, or from `last` on for every piece. */
typedef struct {
    uw_tensor tokens, hidden, normalised, qkv, attended, gate_and_up, activated;
    uw_tensor router_logits; /* for experts */
    uw_tensor update;        /* to the hidden state, from experts or from several ranks */
    uw_tensor table_rows;    /* with several ranks: where each token is in this one's embeddings */
    uw_tensor last, last_tokens, logits;
    uw_tensor gathered; /* with several ranks: the logits, by rank and then by piece */
} activations;

typedef struct {
    model_config config; /* narrowed to the share */
    model_share share;
    model_weights weights;
    activations buffers;
    uw_tensor cache; /* [2 * layers * pages, kv_heads, page, head_width]: a layer's keys, then its values */
    int most_fused_rows; /* more go through the GEMM, with a kernel for each op */
    uw_context *ctx;
    cudaStream_t stream; /* the context's */
} network;

bool allocate_activations(network *net, const model_limits *limits, gpu_memory *memory, failure *why);

/* Where a step of this many pieces leaves its logits, on rank 0. The GEMM gives 16 bits, and the fused layer
 * f32. */
uw_tensor logits_of(const network *net, int pieces);

/* Enqueues a step, which writes a token for each piece to `sampled` on every rank. */
uw_status model_forward(const network *net, const step_inputs *inputs, step_shape shape, uw_tensor sampled);
