/* What `generate` and `chat` share: their options, and writing one answer. */
#pragma once

#include "cli/cli.h"

#include <upwarp/engine.h>

/* The options as they were typed. */
typedef struct {
    const char *max_tokens, *temperature, *top_k, *top_p, *repetition_penalty, *seed, *context, *system;
    repeated stops;
    bool no_thinking, fp8, json;
    backend_wish backend;
} writing_wish;

#define WRITING_FLAGS(wish)                                                                                  \
    {"temperature", "T", "0 takes the likeliest token; by default the model's",                              \
     .value = &(wish).temperature},                                                                          \
        {"top-k", "K", "draw among the K likeliest, or 0 for all; by default the model's",                   \
         .value = &(wish).top_k},                                                                            \
        {"top-p", "P", "and among those that make up this share; by default the model's",                    \
         .value = &(wish).top_p},                                                                            \
        {"repetition-penalty", "R", "above 1, makes earlier tokens less likely; by default the model's",     \
         .value = &(wish).repetition_penalty},                                                               \
        {"seed", "N", "repeats the draws; by default a random one", .value = &(wish).seed},                  \
        {"stop", "TEXT", "end before this text; may be repeated", .values = &(wish).stops},                  \
        {"system", "TEXT", "the conversation's system message", .value = &(wish).system},                    \
        {"no-thinking", NULL, "ask a model such as Qwen3 to answer at once", .given = &(wish).no_thinking},  \
        {"context", "N", "most tokens in a prompt and its answer; by default the model's",                   \
         .value = &(wish).context},                                                                          \
        {"fp8", NULL, "round the weights to FP8 as they load", .given = &(wish).fp8},                        \
        {"json", NULL, "print each answer as a line of JSON, with its tokens", .given = &(wish).json},       \
        BACKEND_FLAGS((wish).backend)

typedef struct {
    uw_llm *llm;
    uw_llm_request request; /* all but its prompt */
    bool json;
} writer;

/* Checks the options, chooses the backend and loads the model, or exits with a message. Under mpirun, it
 * returns only on rank 0. */
writer open_writer(const command *self, operands given, const writing_wish *wish);
void close_writer(writer *self);

/* Prints the answer as it comes, and returns it for the caller to free. With `interruptible`, Ctrl-C ends the
 * answer and not the program. If the engine refuses the prompt, this says why and returns NULL. It frees the
 * prompt. */
char *write_answer(writer *self, uw_llm_tokens prompt, bool interruptible);
