/* From the body of an OpenAI request to a request for the engine. */
#include "apps/llm/usual_sampling.h"
#include "apps/server/fields.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { DEFAULT_COMPLETION_TOKENS = 16, HIGHEST_TEMPERATURE = 2 }; /* as OpenAI has them */
enum { HIGHEST_PENALTY = 100 };

#define COMMON_FIELDS                                                                                        \
    "model", "max_tokens", "temperature", "top_p", "top_k", "repetition_penalty", "seed", "stop",            \
        "ignore_eos", "stream", "stream_options", "user"

/* These only label a request, or arrange calls to tools, of which there are none. */
#define IGNORED_CHAT_FIELDS                                                                                  \
    "metadata", "safety_identifier", "prompt_cache_key", "service_tier", "parallel_tool_calls"

uint64_t random_bits(void) {
    uint64_t bits;
    return getrandom(&bits, sizeof bits, 0) == sizeof bits ? bits : (uint64_t)(seconds_now() * 1e9);
}

bool check_model_name(const server *self, const char *name, refusal *no) {
    return !strcmp(name, self->options.model_name) ||
           refuse_as(no, HTTP_NOTFOUND, "model_not_found",
                     "there is no model \"%.200s\"; this server has \"%s\"", name, self->options.model_name);
}

static bool read_model(const server *self, const json_t *body, refusal *no) {
    json_t *name = field(body, "model");
    if (name && !json_is_string(name)) return bad_field(no, "model", "must be a string");
    return !json_string_length(name) || check_model_name(self, json_string_value(name), no);
}

static bool read_format(const json_t *body, answer_format *format, refusal *no) {
    json_t *options = field(body, "stream_options");
    if (!read_flag(body, "stream", &format->is_streamed, no)) return false;
    if (!options) return true;
    if (!format->is_streamed) return bad_field(no, "stream_options", "needs stream to be true");
    return check_object(options, "stream_options", NAMES("include_usage"), no) &&
           read_flag(options, "include_usage", &format->streams_usage, no);
}

static bool read_sampling(const server *self, const json_t *body, uw_llm_request *request, refusal *no) {
    uw_llm_suggestions usual = usual_sampling(self->llm, field(body, "top_k") || field(body, "top_p"));
    request->temperature = usual.temperature;
    request->top_p = usual.top_p;
    request->top_k = usual.top_k;
    request->repetition_penalty = usual.repetition_penalty;
    if (!read_real(body, "temperature", HIGHEST_TEMPERATURE, &request->temperature, no) ||
        !read_real(body, "top_p", 1, &request->top_p, no) ||
        !read_real(body, "repetition_penalty", HIGHEST_PENALTY, &request->repetition_penalty, no) ||
        !read_count(body, "top_k", -1, &request->top_k, no))
        return false;
    if (request->top_p == 0) request->temperature = 0; /* only the likeliest token is left */
    if (request->top_k < 0) request->top_k = 0;        /* other servers spell "all" as -1 */

    json_t *seed = field(body, "seed");
    if (seed && !json_is_integer(seed)) return bad_field(no, "seed", "must be a whole number");
    request->seed = seed ? (uint64_t)json_integer_value(seed) : random_bits();
    return read_flag(body, "ignore_eos", &request->ignore_eos, no);
}

static bool read_stops(const json_t *body, uw_llm_request *request, refusal *no) {
    json_t *stop = field(body, "stop");
    size_t count = json_is_array(stop) ? json_array_size(stop) : stop != NULL;
    for (size_t i = 0; i < count; i++) {
        json_t *one = json_is_array(stop) ? json_array_get(stop, i) : stop;
        if (i == UW_LLM_MAX_STOPS || !json_string_length(one) ||
            json_string_length(one) > UW_LLM_MAX_STOP_BYTES)
            return bad_field(no, "stop",
                             "must be a string of 1 to %d bytes, or an array of up to %d of those",
                             UW_LLM_MAX_STOP_BYTES, UW_LLM_MAX_STOPS);
        request->stops[i] = json_string_value(one);
    }
    return true;
}

static bool read_token_ids(const json_t *ids, uw_llm_tokens *tokens, refusal *no) {
    tokens->ids = calloc(json_array_size(ids) + 1, sizeof *tokens->ids);
    if (!tokens->ids) return refuse_for_memory(no);
    for (json_t *id; (id = json_array_get(ids, tokens->count));) {
        if (!json_is_integer(id) || json_integer_value(id) != (int32_t)json_integer_value(id))
            return bad_field(no, "prompt",
                             "must be one string or one array of token ids; send each prompt by itself");
        tokens->ids[tokens->count++] = (int32_t)json_integer_value(id);
    }
    return true;
}

static bool read_prompt(const server *self, const json_t *body, uw_llm_tokens *tokens, refusal *no) {
    json_t *prompt = field(body, "prompt"), *first = json_array_get(prompt, 0);
    if (json_array_size(prompt) == 1 && !json_is_integer(first)) prompt = first; /* a batch of one */
    if (json_is_array(prompt)) return read_token_ids(prompt, tokens, no);
    if (!json_is_string(prompt)) return bad_field(no, "prompt", "must be a string or an array of token ids");
    return uw_llm_encode(self->llm, json_string_value(prompt), json_string_length(prompt), tokens) == UW_OK ||
           bad_field(no, "prompt", "cannot be used: %s", uw_llm_error_message());
}

/* Replaces content that is an array of text parts by their lines. */
static bool join_parts(json_t *message, const char *name, refusal *no) {
    json_t *parts = field(message, "content"), *part;
    size_t i, bytes = 0;
    json_array_foreach(parts, i, part) {
        const char *type = json_string_value(field(part, "type"));
        if (!type || strcmp(type, "text") != 0 || !json_is_string(field(part, "text")))
            return bad_field(no, name,
                             "has a part of type \"%.32s\"; expected {\"type\": \"text\", \"text\": \"...\"}",
                             type ? type : "");
        bytes += json_string_length(field(part, "text")) + 1;
    }
    char *joined = calloc(bytes + 1, 1), *end = joined;
    if (!joined) return refuse_for_memory(no);
    json_array_foreach(parts, i, part) end =
        stpcpy(stpcpy(end, i ? "\n" : ""), json_string_value(field(part, "text")));
    int error = json_object_set_new(message, "content", json_string(joined));
    free(joined);
    return !error || refuse_for_memory(no);
}

static bool read_message(json_t *given, size_t index, uw_llm_message *message, refusal *no) {
    char name[48];
    int end = snprintf(name, sizeof name, "messages[%zu]", index);
    /* The templates leave out a speaker's name, and the reasoning of earlier turns. */
    if (!check_object(given, name, NAMES("role", "content", "name", "reasoning_content"), no)) return false;

    snprintf(name + end, sizeof name - end, ".role");
    message->role = json_string_value(field(given, "role"));
    if (!message->role) return bad_field(no, name, "must be a string");
    if (!strcmp(message->role, "developer")) message->role = "system"; /* OpenAI's newer name */

    snprintf(name + end, sizeof name - end, ".content");
    if (json_is_array(field(given, "content")) && !join_parts(given, name, no)) return false;
    message->content = json_string_value(field(given, "content"));
    return message->content || bad_field(no, name, "must be a string or an array of text parts");
}

static bool read_messages(const server *self, const json_t *body, uw_llm_tokens *tokens, refusal *no) {
    json_t *list = field(body, "messages"), *settings = field(body, "chat_template_kwargs");
    bool thinking = true;
    if (settings && !(check_object(settings, "chat_template_kwargs", NAMES("enable_thinking"), no) &&
                      read_flag(settings, "enable_thinking", &thinking, no)))
        return false;
    size_t count = json_array_size(list), read = 0;
    if (!count) return bad_field(no, "messages", "must be an array of at least one message");
    uw_llm_message *messages = calloc(count, sizeof *messages);
    if (!messages) return refuse_for_memory(no);
    while (read < count && read_message(json_array_get(list, read), read, &messages[read], no)) read++;
    bool is_encoded =
        read == count && (uw_llm_encode_chat(self->llm, messages, (int)count, thinking, tokens) == UW_OK ||
                          bad_field(no, "messages", "cannot be used: %s", uw_llm_error_message()));
    free(messages);
    return is_encoded;
}

static bool read_length(const server *self, const json_t *body, bool is_chat, uw_llm_request *request,
                        refusal *no) {
    const char *name = field(body, "max_completion_tokens") ? "max_completion_tokens" : "max_tokens";
    if (!read_count(body, name, 1, &request->max_tokens, no)) return false;
    int prompt = request->prompt.count, room = self->context - prompt;
    if (room < 1 || request->max_tokens > room) {
        no->code = "context_length_exceeded";
        if (room < 1)
            return bad_field(
                no, is_chat ? "messages" : "prompt",
                "is too long: %d tokens leave no room for an answer in the maximum context length of %d",
                prompt, self->context);
        return bad_field(no, name, "is %d, but the prompt has %d tokens and the maximum context length is %d",
                         request->max_tokens, prompt, self->context);
    }
    if (!request->max_tokens && !is_chat) request->max_tokens = DEFAULT_COMPLETION_TOKENS;
    return true;
}

/* With no tools, "auto" calls none. */
static bool check_tool_choice(const json_t *body, refusal *no) {
    json_t *choice = field(body, "tool_choice");
    const char *word = json_is_string(choice) ? json_string_value(choice) : "";
    if (!choice || !strcmp(word, "none") || !strcmp(word, "auto")) return true;
    no->code = "unsupported_parameter";
    return bad_field(no, "tool_choice", "is not supported, except as \"none\" or \"auto\"");
}

bool read_request(const server *self, json_t *body, answer_format *format, uw_llm_request *request,
                  refusal *no) {
    bool is_chat = format->is_chat;
    const char *const *known = is_chat ? NAMES(COMMON_FIELDS, IGNORED_CHAT_FIELDS, "messages",
                                               "max_completion_tokens", "chat_template_kwargs", "tool_choice")
                                       : NAMES(COMMON_FIELDS, "prompt");
    return check_object(body, "", known, no) && check_tool_choice(body, no) && read_model(self, body, no) &&
           read_format(body, format, no) && read_sampling(self, body, request, no) &&
           read_stops(body, request, no) &&
           (is_chat ? read_messages : read_prompt)(self, body, &request->prompt, no) &&
           read_length(self, body, is_chat, request, no);
}
