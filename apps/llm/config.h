/* Finds a model's folder, and reads its config.json and generation_config.json. */
#pragma once

#include "apps/files/failure.h"

#include <stdint.h>

/* The folder of `model`: itself, or the snapshot of "owner/name" or "owner/name@revision" in the Hugging Face
 * hub's local cache. Nothing is downloaded. The caller frees the path. */
char *find_model(const char *model, failure *why);

enum { MAX_STOP_TOKENS = 16 };

/* Llama 3's stretch of the slow rotary frequencies. A `factor` of 0 means none. */
typedef struct {
    double factor, low_frequency_factor, high_frequency_factor;
    int original_context;
} rope_scaling;

typedef struct {
    const char *architecture; /* "llama", "qwen2", "qwen3" or "qwen3_moe" */
    int vocabulary, width, mlp_width, layers, heads, kv_heads, head_width;
    int context; /* the most positions that the model was made for */
    double norm_epsilon, rope_theta;
    rope_scaling rope_scaling;
    bool tied_embeddings; /* the output layer is the embedding table */
    bool qkv_bias;        /* q_proj, k_proj and v_proj have a bias */
    bool qk_norm;         /* each head's query and key go through q_norm and k_norm before RoPE */

    /* If `experts` is not 0, each MLP is a mixture of that many, and `mlp_width` is that of one. */
    int experts, experts_per_token;
    bool renormalise; /* the weights of a token's experts are divided by their sum */

    /* How its makers generate. */
    int32_t stop_tokens[MAX_STOP_TOKENS];
    int stop_token_count;
    double temperature;        /* 0 is greedy */
    double top_p;              /* 1 is no limit */
    int top_k;                 /* 0 is no limit */
    double repetition_penalty; /* 1 is none */
    char unapplied[128];       /* suggestions of theirs that we lack, such as "min_p", or "" */
} model_config;

/* Refuses, by name, an unknown architecture and any setting that would change the logits and that we lack. */
bool read_model_config(model_config *config, const char *folder, failure *why);

/* The angle per position, in radians, of rotary pair (i, i + head_width / 2), with the scaling applied. */
double rope_frequency(const model_config *config, int i);
