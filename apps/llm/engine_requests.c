/* A request's life: checked, scheduled, turned into text a token at a time, and ended. */
#include "apps/llm/engine.h"
#include "apps/llm/engine_stream.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

typedef struct request {
    sequence sequence; /* first, so that the scheduler's pointers lead back here */
    uint64_t id;
    void *user;
    bool ignore_eos;
    text_stream stream;
    LIST_ENTRY(request) link;
} request;

static uw_status check_prompt(uw_llm_tokens prompt, const model_limits *limits) {
    if (!prompt.ids || prompt.count < 1) return llm_invalid("the prompt has no tokens");
    if (prompt.count >= limits->context)
        return llm_invalid("the prompt has %d tokens, which leaves no room for an answer in a context of %d",
                           prompt.count, limits->context);
    for (int i = 0; i < prompt.count; i++)
        if (prompt.ids[i] < 0 || prompt.ids[i] >= limits->vocabulary)
            return llm_invalid("token %d of the prompt is %d; expected 0 to %d", i, prompt.ids[i],
                               limits->vocabulary - 1);
    return UW_OK;
}

static uw_status check_settings(const uw_llm_request *asked) {
    if (asked->max_tokens < 0) return llm_invalid("max_tokens is %d; expected 0 or more", asked->max_tokens);
    if (asked->top_k < 0) return llm_invalid("top_k is %d; expected 0 or more", asked->top_k);
    if (!(asked->temperature >= 0) || isinf(asked->temperature))
        return llm_invalid("temperature is %g; expected a finite number, 0 or more", asked->temperature);
    if (!(asked->top_p >= 0 && asked->top_p <= 1))
        return llm_invalid("top_p is %g; expected 0 to 1", asked->top_p);
    if (!(asked->repetition_penalty >= 0) || isinf(asked->repetition_penalty))
        return llm_invalid("repetition_penalty is %g; expected a finite number, 0 or more",
                           asked->repetition_penalty);
    for (int i = 0; i < UW_LLM_MAX_STOPS && asked->stops[i]; i++) {
        size_t bytes = strlen(asked->stops[i]);
        if (bytes < 1 || bytes > UW_LLM_MAX_STOP_BYTES)
            return llm_invalid("stop string %d has %zu bytes; expected 1 to %d", i, bytes,
                               UW_LLM_MAX_STOP_BYTES);
        if (utf8proc_decompose((const utf8proc_uint8_t *)asked->stops[i], 0, NULL, 0, UTF8PROC_NULLTERM) < 0)
            return llm_invalid("stop string %d is not UTF-8", i);
    }
    return UW_OK;
}

uw_status uw_llm_submit(uw_llm *llm, const uw_llm_request *asked, uint64_t *id) {
    const model_limits *limits = &llm->scheduler.limits;
    if (check_prompt(asked->prompt, limits) != UW_OK || check_settings(asked) != UW_OK)
        return UW_INVALID_ARGUMENT;
    int room = limits->context - asked->prompt.count;
    int limit =
        asked->prompt.count + (asked->max_tokens && asked->max_tokens < room ? asked->max_tokens : room);
    model_sampling sampling = {.temperature = asked->temperature,
                               .top_p = asked->top_p > 0 ? asked->top_p : 1,
                               .top_k = asked->top_k,
                               .seed = asked->seed,
                               .repetition_penalty = asked->repetition_penalty};
    request *r = calloc(1, sizeof *r);
    if (!r || !scheduler_add(&llm->scheduler, &r->sequence, asked->prompt.ids, asked->prompt.count, limit,
                             sampling)) {
        free(r);
        return llm_refuse(UW_OUT_OF_MEMORY, "out of memory for a request of %d tokens", limit);
    }
    r->id = ++llm->last_id;
    r->user = asked->user;
    r->ignore_eos = asked->ignore_eos;
    for (int i = 0; i < UW_LLM_MAX_STOPS && asked->stops[i]; i++)
        memcpy(r->stream.stops[i], asked->stops[i], strlen(asked->stops[i]) + 1);
    LIST_INSERT_HEAD(&llm->requests, r, link);
    if (id) *id = r->id;
    return UW_OK;
}

static void end_request(uw_llm *llm, request *r) {
    scheduler_remove(&llm->scheduler, &r->sequence);
    LIST_REMOVE(r, link);
    free(r);
}

void uw_llm_cancel(uw_llm *llm, uint64_t id) {
    request *r = LIST_FIRST(&llm->requests);
    while (r && r->id != id) r = LIST_NEXT(r, link);
    if (r) end_request(llm, r);
}

void drop_requests(uw_llm *llm) {
    for (request *r = LIST_FIRST(&llm->requests), *next; r; r = next) {
        next = LIST_NEXT(r, link);
        end_request(llm, r);
    }
}

static bool ends_text(const uw_llm *llm, int32_t token) {
    for (int i = 0; i < llm->config.stop_token_count; i++)
        if (llm->config.stop_tokens[i] == token) return true;
    return token == llm->end_of_turn;
}

static uw_llm_output describe_token(const uw_llm *llm, request *r, char *text) {
    const sequence *s = &r->sequence;
    int32_t token = s->tokens[s->count - 1];
    bool is_end = !r->ignore_eos && ends_text(llm, token), is_full = s->count == s->limit;
    token_text piece = tokenizer_text(llm->tokenizer, token);
    size_t shown = is_end || piece.is_special ? 0 : piece.length;
    size_t bytes = stream_push(&r->stream, piece.bytes, shown, is_end || is_full, text);
    uw_llm_finish finish = is_end || r->stream.stopped ? UW_LLM_STOP
                           : is_full                   ? UW_LLM_LENGTH
                                                       : UW_LLM_UNFINISHED;
    return (uw_llm_output){.id = r->id,
                           .user = r->user,
                           .token = token,
                           .text = text,
                           .text_bytes = bytes,
                           .finish = finish,
                           .generated_tokens = s->count - s->prompt_count,
                           .cached_tokens = s->cached};
}

bool uw_llm_busy(const uw_llm *llm) { return scheduler_is_busy(&llm->scheduler); }

uw_status uw_llm_step(uw_llm *llm, const uw_llm_output **outputs, int *count) {
    *outputs = llm->outputs;
    *count = 0;
    if (llm->has_failed) return llm_refuse(UW_CUDA_ERROR, "an earlier step failed");
    llm->has_failed = !scheduler_step(&llm->scheduler, llm->advanced, count, llm_failure());
    for (int i = 0; i < *count; i++) {
        request *r = (request *)llm->advanced[i];
        llm->outputs[i] = describe_token(llm, r, llm->texts + i * llm->text_room);
        if (llm->outputs[i].finish) end_request(llm, r);
    }
    return llm->has_failed ? UW_CUDA_ERROR : UW_OK;
}
