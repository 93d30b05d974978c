/* Decides what each step of the model computes: continuous batching, chunked prefill and preemption.
 *
 * Sequences are served in order of arrival, and the youngest gives up its pages when the pool runs out, so
 * the oldest always advances: the pool holds at least one whole context. Each step is submitted before the
 * one before it is collected. */
#pragma once

#include "apps/llm/schedule/pages.h"

typedef struct sequence {
    int32_t *tokens; /* the prompt, and then what has been collected */
    int count, prompt_count;
    int limit; /* the count at which it must end */
    model_sampling sampling;
    uint32_t *seen; /* the set of its tokens, if its sampling penalises them */

    page_table table;
    int computed;                     /* tokens that the pages hold once the submitted steps have run */
    int cached;                       /* tokens of the prompt that the tree supplied */
    int piece[MODEL_STEPS_IN_FLIGHT]; /* which piece of each step in flight samples for it, or NO_PIECE */
    enum { NEW, RUNNING, PREEMPTED } state;
    TAILQ_ENTRY(sequence) link;
} sequence;

typedef struct {
    sequence **samples_for; /* for each piece; NULL if its token is not wanted */
    int count;              /* 0 if the step is not in flight */
} step;

typedef struct {
    llm_model *model;
    model_limits limits;
    bool shares_prefixes;
    page_pool pool;

    TAILQ_HEAD(sequence_list, sequence) running, waiting; /* each from the oldest */
    int running_count, waiting_count;

    step steps[MODEL_STEPS_IN_FLIGHT];
    int turn; /* which of them is planned next */
    model_piece *pieces;
    int32_t *sampled;

    int64_t steps_run, preemptions, prompt_tokens, cached_tokens, generated_tokens;
} scheduler;

/* Close it even if this fails. */
bool scheduler_open(scheduler *self, llm_model *model, bool shares_prefixes, failure *why);

/* Every sequence must have been removed. */
void scheduler_close(scheduler *self);

/* Queues a sequence that the caller owns. It needs 0 < count < limit <= limits.context. False if out of
 * memory. */
bool scheduler_add(scheduler *self, sequence *s, const int32_t *prompt, int count, int limit,
                   model_sampling sampling);

/* Forgets a sequence at any point in its life, and frees its pages and tokens. */
void scheduler_remove(scheduler *self, sequence *s);

bool scheduler_is_busy(const scheduler *self);

/* Submits a step and collects the one before. Lists the sequences that gained a token, at most
 * limits.sequences of them. The caller must remove any that has reached its limit. */
bool scheduler_step(scheduler *self, sequence **advanced, int *count, failure *why);
