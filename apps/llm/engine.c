/* Opens an engine, and answers what does not change it. */
#include "apps/llm/engine.h"
#include "apps/llm/engine_stream.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_COUNT = 1 << 30 };

failure *llm_failure(void) {
    static _Thread_local failure last;
    return &last;
}

const char *uw_llm_error_message(void) { return llm_failure()->text; }

static bool is_count(const char *name, int64_t value) {
    return (0 <= value && value <= LARGEST_COUNT) ||
           fail(llm_failure(), "%s is %" PRId64 "; expected 0 to %d", name, value, LARGEST_COUNT);
}

/* A model that was tuned to chat often keeps the eos_token_id of its base, and would talk past its turn. */
static bool find_end_of_turn(uw_llm *llm, failure *why) {
    const char *name = llm->chat ? chat_end_of_turn(llm->chat) : "";
    token_list list = {0};
    bool encoded = tokenizer_encode(llm->tokenizer, name, strlen(name), false, &list, why);
    llm->end_of_turn = list.count == 1 ? list.ids[0] : -1;
    free(list.ids);
    return encoded;
}

static bool load(uw_llm *llm, const char *folder, const uw_llm_options *options, failure *why) {
    if (!read_model_config(&llm->config, folder, why)) return false;
    llm->tokenizer = tokenizer_open(folder, why);
    if (!llm->tokenizer) return false;
    llm->chat = chat_format_open(folder, &llm->why_no_chat);
    if (!llm->chat && llm->why_no_chat.status == UW_OUT_OF_MEMORY) return fail_for_memory(why);
    if (!find_end_of_turn(llm, why)) return false;
    model_options wanted = {.fp8 = options->fp8,
                            .pages = pages_for((int)options->cache_tokens),
                            .sequences = options->batch,
                            .step_tokens = options->step_tokens,
                            .context = options->context};
    llm->model = model_open(folder, &wanted, why);
    return llm->model != NULL;
}

/* Steps then allocate nothing that could fail a request halfway. */
static bool allocate_outputs(uw_llm *llm, failure *why) {
    size_t longest = 0, batch = llm->scheduler.limits.sequences;
    for (int32_t id = 0; id < tokenizer_size(llm->tokenizer); id++) {
        size_t length = tokenizer_text(llm->tokenizer, id).length;
        if (length > longest) longest = length;
    }
    llm->text_room = stream_room(longest);
    llm->texts = calloc(batch, llm->text_room);
    llm->outputs = calloc(batch, sizeof *llm->outputs);
    llm->advanced = calloc(batch, sizeof(sequence *));
    return (llm->texts && llm->outputs && llm->advanced) || fail_for_memory(why);
}

uw_status uw_llm_open(uw_llm **opened, const char *model, const uw_llm_options *options) {
    if (!opened || !model) return llm_invalid("%s is NULL", opened ? "model" : "llm");
    *opened = NULL;
    uw_llm_options wanted = options ? *options : (uw_llm_options){0};
    if (!is_count("context", wanted.context) || !is_count("batch", wanted.batch) ||
        !is_count("step_tokens", wanted.step_tokens) || !is_count("cache_tokens", wanted.cache_tokens))
        return UW_INVALID_ARGUMENT;
    uw_llm *llm = calloc(1, sizeof *llm);
    if (!llm) return llm_refuse(UW_OUT_OF_MEMORY, "out of memory for an engine");

    failure *why = llm_failure();
    char *folder = find_model(model, why);
    bool is_open = folder && load(llm, folder, &wanted, why) &&
                   scheduler_open(&llm->scheduler, llm->model, !wanted.no_prefix_cache, why) &&
                   allocate_outputs(llm, why);
    free(folder);
    if (is_open)
        *opened = llm;
    else
        uw_llm_close(llm);
    return is_open ? UW_OK : why->status;
}

void uw_llm_close(uw_llm *llm) {
    if (!llm) return;
    drop_requests(llm);
    scheduler_close(&llm->scheduler);
    model_close(llm->model);
    chat_format_close(llm->chat);
    tokenizer_close(llm->tokenizer);
    free(llm->advanced);
    free(llm->outputs);
    free(llm->texts);
    free(llm);
}

uw_llm_suggestions uw_llm_get_suggestions(const uw_llm *llm) {
    const model_config *config = &llm->config;
    return (uw_llm_suggestions){(float)config->temperature, (float)config->top_p, config->top_k,
                                (float)config->repetition_penalty, config->unapplied};
}

static uw_status hand_over(bool encoded, token_list list, uw_llm_tokens *tokens) {
    if (encoded && list.count > INT_MAX) encoded = fail(llm_failure(), "the text has too many tokens");
    if (!encoded) free(list.ids);
    *tokens = encoded ? (uw_llm_tokens){list.ids, (int)list.count} : (uw_llm_tokens){0};
    return encoded ? UW_OK : llm_failure()->status;
}

uw_status uw_llm_encode(const uw_llm *llm, const char *text, size_t bytes, uw_llm_tokens *tokens) {
    if (!text) return llm_invalid("text is NULL");
    token_list list = {0};
    bool encoded = tokenizer_encode(llm->tokenizer, text, bytes, true, &list, llm_failure());
    return hand_over(encoded, list, tokens);
}

uw_status uw_llm_encode_chat(const uw_llm *llm, const uw_llm_message *messages, int count, bool thinking,
                             uw_llm_tokens *tokens) {
    if (!llm->chat) return llm_refuse(UW_UNSUPPORTED, "%s", llm->why_no_chat.text);
    if (!messages || count < 1) return llm_invalid("there are no messages");
    for (int i = 0; i < count; i++)
        if (!messages[i].role || !messages[i].content) return llm_invalid("message %d has a NULL field", i);
    chat_message *turns = calloc(count, sizeof *turns);
    if (!turns) return llm_refuse(UW_OUT_OF_MEMORY, "out of memory for %d messages", count);
    for (int i = 0; i < count; i++) turns[i] = (chat_message){messages[i].role, messages[i].content};

    token_list list = {0};
    conversation talk = {.messages = turns, .count = count, .no_thinking = !thinking};
    bool encoded = chat_encode(llm->chat, llm->tokenizer, talk, &list, llm_failure());
    free(turns);
    return hand_over(encoded, list, tokens);
}

uw_llm_stats uw_llm_get_stats(const uw_llm *llm) {
    const scheduler *s = &llm->scheduler;
    return (uw_llm_stats){.context = s->limits.context,
                          .batch = s->limits.sequences,
                          .vocabulary = s->limits.vocabulary,
                          .page_tokens = MODEL_PAGE_TOKENS,
                          .pages = s->pool.count,
                          .free_pages = s->pool.free,
                          .cached_pages = s->pool.cached,
                          .used_pages = s->pool.count - s->pool.free - s->pool.cached,
                          .running = s->running_count,
                          .waiting = s->waiting_count,
                          .steps = s->steps_run,
                          .preemptions = s->preemptions,
                          .prompt_tokens = s->prompt_tokens,
                          .cached_tokens = s->cached_tokens,
                          .generated_tokens = s->generated_tokens};
}
