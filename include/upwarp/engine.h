/* The language-model engine, in libupwarp_llm. Submit requests, then call uw_llm_step until they finish.
 * One thread at a time may use an engine, except where a function says otherwise. */
#ifndef UPWARP_ENGINE_H
#define UPWARP_ENGINE_H

#include "status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UW_LLM_MAX_STOPS = 16, UW_LLM_MAX_STOP_BYTES = 256 };

typedef struct uw_llm uw_llm;

/** How to load a model. Zero picks the default. */
typedef struct {
    bool fp8;             /**< convert the layers' weights to FP8 */
    bool no_prefix_cache; /**< compute every prompt from its first token */
    int context;          /**< most tokens in a prompt and its answer; by default the model's */
    int batch;            /**< most requests in one step; by default 256 */
    int step_tokens;      /**< most tokens in one step, so longer prompts go in chunks; by default 2048 */
    int64_t cache_tokens; /**< the KV cache's size; by default what `batch` requests can use, if that fits */
} uw_llm_options;

/** What a model's makers suggest in its generation_config.json. */
typedef struct {
    float temperature, top_p;
    int top_k;
    float repetition_penalty;
    const char *unapplied; /**< the suggestions that the engine lacks, such as "min_p", or "" */
} uw_llm_suggestions;

/** Tokens that the engine allocated. Release `ids` with free(). */
typedef struct {
    int32_t *ids;
    int count;
} uw_llm_tokens;

/** One turn of a conversation. The role is "system", "user" or "assistant". */
typedef struct {
    const char *role, *content;
} uw_llm_message;

/** What to generate. With all but the prompt zero, it is greedy and runs until the model stops. */
typedef struct {
    uw_llm_tokens prompt;
    int max_tokens;    /**< 0 for as many as the context holds */
    float temperature; /**< 0 for the likeliest token */
    int top_k;         /**< sample among this many tokens; 0 for all */
    float top_p;       /**< sample among the likeliest tokens that together reach this; 0 or 1 for all */
    float repetition_penalty; /**< above 1, makes the tokens so far less likely, the prompt's too; 0 or 1 for
                                 none */
    uint64_t seed;
    const char *stops[UW_LLM_MAX_STOPS]; /**< the text ends before the first of these; NULL ends the list */
    bool ignore_eos;                     /**< go on after the model's end-of-text token */
    void *user;                          /**< comes back in each output */
} uw_llm_request;

/** Why a request ended. */
typedef enum {
    UW_LLM_UNFINISHED,
    UW_LLM_STOP,  /**< the model's end-of-text token, or a stop string */
    UW_LLM_LENGTH /**< `max_tokens`, or the end of the context */
} uw_llm_finish;

/** One new token of one request. */
typedef struct {
    uint64_t id;
    void *user;
    int32_t token;
    const char
        *text; /**< valid UTF-8; empty while it may be half a character or the start of a stop string */
    size_t text_bytes;
    uw_llm_finish finish;
    int generated_tokens; /**< so far, with this one */
    int cached_tokens;    /**< of the prompt, that the prefix cache supplied */
} uw_llm_output;

/** The engine's limits, its state, and its totals since it opened. */
typedef struct {
    int context; /**< as asked for, or less if the whole cache holds less */
    int batch, vocabulary, page_tokens;
    int pages;                    /**< the sum of the next three */
    int free_pages, cached_pages; /**< cached ones hold prefixes that no request is using */
    int used_pages;               /**< by running requests */
    int running, waiting;         /**< requests */
    int64_t steps, preemptions;   /**< a preempted request gives up its pages, and is computed again later */
    int64_t prompt_tokens, cached_tokens, generated_tokens;
} uw_llm_stats;

/** The message of this thread's last failed uw_llm call. */
UW_API const char *uw_llm_error_message(void);

/** Loads a Hugging Face folder, or a name in the hub's local cache, onto the current device, which must be
 * current in later calls too. `options` may be NULL. A model that is missing, damaged or of another kind is
 * UW_INVALID_ARGUMENT, one that does not fit is UW_OUT_OF_MEMORY, and a GPU that the library has no code for
 * is UW_UNSUPPORTED. */
UW_API uw_status uw_llm_open(uw_llm **llm, const char *model, const uw_llm_options *options);

/** Drops any unfinished requests, and frees the engine. */
UW_API void uw_llm_close(uw_llm *llm);

/** How to sample from this model. The engine applies only what a request says. */
UW_API uw_llm_suggestions uw_llm_get_suggestions(const uw_llm *llm);

/** The tokens of a plain prompt, as transformers gives them: the names of special tokens are special tokens.
 * Another thread may be stepping meanwhile. */
UW_API uw_status uw_llm_encode(const uw_llm *llm, const char *text, size_t bytes, uw_llm_tokens *tokens);

/** The tokens that ask for the assistant's next turn. Messages stay text, even if they name special tokens.
 * Without `thinking`, Qwen3 answers at once; other models ignore it. Another thread may be stepping
 * meanwhile. */
UW_API uw_status uw_llm_encode_chat(const uw_llm *llm, const uw_llm_message *messages, int count,
                                    bool thinking, uw_llm_tokens *tokens);

/** Queues a copy of the request, and gives its id unless `id` is NULL. A request that is accepted finishes,
 * however many others compete for the cache. */
UW_API uw_status uw_llm_submit(uw_llm *llm, const uw_llm_request *request, uint64_t *id);

/** Ends a request with no further output, and frees its pages. An id that has finished is ignored. */
UW_API void uw_llm_cancel(uw_llm *llm, uint64_t id);

/** Whether uw_llm_step has anything left to do. */
UW_API bool uw_llm_busy(const uw_llm *llm);

/** Starts the next step on the GPU, and waits for the one before it. Gives that one's outputs, which may be
 * none, and which last until the next call. After a failure, the engine can only be closed. */
UW_API uw_status uw_llm_step(uw_llm *llm, const uw_llm_output **outputs, int *count);

/** What the engine holds and has done. */
UW_API uw_llm_stats uw_llm_get_stats(const uw_llm *llm);

#endif
