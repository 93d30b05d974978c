#include "apps/llm/schedule/scheduler.h"

#include <stdlib.h>
#include <string.h>

enum { NO_PIECE = -1 };
_Static_assert(MODEL_STEPS_IN_FLIGHT == 2, "one step runs while the other is planned");

static int least(int a, int b) { return a < b ? a : b; }

bool scheduler_open(scheduler *self, llm_model *model, bool shares_prefixes, failure *why) {
    *self = (scheduler){.model = model, .limits = model_limits_of(model), .shares_prefixes = shares_prefixes};
    TAILQ_INIT(&self->running);
    TAILQ_INIT(&self->waiting);
    const model_limits *limits = &self->limits;
    self->pieces = calloc(limits->sequences, sizeof *self->pieces);
    self->sampled = calloc(limits->sequences, sizeof *self->sampled);
    for (int i = 0; i < MODEL_STEPS_IN_FLIGHT; i++)
        self->steps[i].samples_for = calloc(limits->sequences, sizeof(sequence *));
    bool allocated =
        self->pieces && self->sampled && self->steps[0].samples_for && self->steps[1].samples_for;
    return (allocated && pool_open(&self->pool, limits->pages)) || fail_for_memory(why);
}

void scheduler_close(scheduler *self) {
    pool_close(&self->pool);
    for (int i = 0; i < MODEL_STEPS_IN_FLIGHT; i++) free(self->steps[i].samples_for);
    free(self->sampled);
    free(self->pieces);
}

static void append_token(sequence *s, int32_t token) {
    s->tokens[s->count++] = token;
    if (s->seen) s->seen[token / 32] |= 1U << token % 32;
}

bool scheduler_add(scheduler *self, sequence *s, const int32_t *prompt, int count, int limit,
                   model_sampling sampling) {
    *s = (sequence){.prompt_count = count, .limit = limit, .sampling = sampling};
    s->piece[0] = s->piece[1] = NO_PIECE;
    size_t pages = pages_for(limit), words = penalises(sampling) ? words_for(self->limits.vocabulary) : 0;
    s->tokens = malloc((limit + pages + words) * sizeof *s->tokens);
    if (!s->tokens) return false;
    s->table.ids = s->tokens + limit;
    if (words) s->seen = memset(s->table.ids + pages, 0, words * sizeof *s->seen);
    for (int i = 0; i < count; i++) append_token(s, prompt[i]);
    TAILQ_INSERT_TAIL(&self->waiting, s, link);
    self->waiting_count++;
    return true;
}

/* A page can be shared as soon as the step that fills it is submitted, provided that its tokens are known. */
static void share_full_pages(scheduler *self, sequence *s) {
    if (self->shares_prefixes) pool_share(&self->pool, &s->table, s->tokens, least(s->computed, s->count));
}

static void leave_list(scheduler *self, sequence *s) {
    if (s->state == RUNNING) {
        TAILQ_REMOVE(&self->running, s, link);
        self->running_count--;
        share_full_pages(self, s);
        pool_release(&self->pool, &s->table);
    } else {
        TAILQ_REMOVE(&self->waiting, s, link);
        self->waiting_count--;
    }
}

void scheduler_remove(scheduler *self, sequence *s) {
    for (int i = 0; i < MODEL_STEPS_IN_FLIGHT; i++)
        if (s->piece[i] != NO_PIECE) self->steps[i].samples_for[s->piece[i]] = NULL;
    leave_list(self, s);
    free(s->tokens);
}

bool scheduler_is_busy(const scheduler *self) {
    return self->running_count || self->waiting_count || self->steps[!self->turn].count;
}

/* Its pages stay in the tree, so it loses only those that are evicted before it returns. */
static void preempt(scheduler *self, sequence *s) {
    leave_list(self, s);
    s->state = PREEMPTED;
    TAILQ_INSERT_HEAD(&self->waiting, s, link);
    self->waiting_count++;
    self->preemptions++;
}

/* Takes pages for all its tokens, and leaves one for each running sequence to grow into. */
static bool admit(scheduler *self, sequence *s) {
    /* The last token is always computed, since its logits are not cached. */
    s->computed = pool_match(&self->pool, &s->table, s->tokens, s->count - 1);
    if (!pool_grow(&self->pool, &s->table, s->count, self->running_count)) {
        pool_release(&self->pool, &s->table);
        return false;
    }
    if (s->state == NEW) {
        s->cached = s->computed;
        self->cached_tokens += s->cached;
        self->prompt_tokens += s->count;
    }
    leave_list(self, s);
    s->state = RUNNING;
    TAILQ_INSERT_TAIL(&self->running, s, link);
    self->running_count++;
    return true;
}

/* False if `s` itself was the youngest, and had to go. */
static bool make_room(scheduler *self, sequence *s, int tokens) {
    while (!pool_grow(&self->pool, &s->table, tokens, 0)) {
        sequence *youngest = TAILQ_LAST(&self->running, sequence_list);
        preempt(self, youngest);
        if (youngest == s) return false;
    }
    return true;
}

/* Plans the next tokens of `s`, within the budget. False if it was preempted instead. */
static bool add_piece(scheduler *self, sequence *s, int *budget) {
    int follows = s->piece[!self->turn]; /* its next token may exist only on the GPU so far */
    int length = s->count + (follows != NO_PIECE);
    if (length == s->limit) return true;
    if (!make_room(self, s, length)) return false;

    step *next = &self->steps[self->turn];
    int count = least(length - s->computed, *budget), index = next->count++;
    self->pieces[index] = (model_piece){.tokens = follows == NO_PIECE ? s->tokens + s->computed : NULL,
                                        .follows = follows,
                                        .count = count,
                                        .position = s->computed,
                                        .pages = s->table.ids,
                                        .sampling = s->sampling,
                                        .seen = s->seen};
    s->computed += count;
    *budget -= count;
    next->samples_for[index] = s->computed == length ? s : NULL;
    if (s->computed == length) s->piece[self->turn] = index;
    return true;
}

/* Only the youngest running sequence can be partway through its prompt, so those that decode come first. */
static void plan_step(scheduler *self) {
    const step *next = &self->steps[self->turn];
    int budget = self->limits.step_tokens;
    int64_t preemptions = self->preemptions;
    for (sequence *s = TAILQ_FIRST(&self->running); s && budget; s = TAILQ_NEXT(s, link))
        if (!add_piece(self, s, &budget)) break;
    if (self->preemptions > preemptions) return;

    while (self->waiting_count && budget && next->count < self->limits.sequences) {
        sequence *oldest = TAILQ_FIRST(&self->waiting);
        if (!admit(self, oldest)) break;
        add_piece(self, oldest, &budget);
    }
}

static bool submit_step(scheduler *self, failure *why) {
    int count = self->steps[self->turn].count;
    if (!count) return true;
    if (!model_submit(self->model, self->pieces, count, why)) return false;
    self->steps_run++;
    sequence *s;
    TAILQ_FOREACH(s, &self->running, link) share_full_pages(self, s);
    return true;
}

static bool collect_step(scheduler *self, sequence **advanced, int *count, failure *why) {
    step *earlier = &self->steps[self->turn];
    if (earlier->count && !model_collect(self->model, self->sampled, why)) return false;
    for (int i = 0; i < earlier->count; i++) {
        sequence *s = earlier->samples_for[i];
        if (!s) continue;
        append_token(s, self->sampled[i]);
        s->piece[self->turn] = NO_PIECE;
        advanced[(*count)++] = s;
    }
    earlier->count = 0;
    self->generated_tokens += *count;
    return true;
}

bool scheduler_step(scheduler *self, sequence **advanced, int *count, failure *why) {
    *count = 0;
    plan_step(self);
    if (!submit_step(self, why)) return false;
    self->turn = !self->turn;
    return collect_step(self, advanced, count, why);
}
