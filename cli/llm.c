#include "cli/llm.h"

#include "apps/clock.h"
#include "apps/llm/usual_sampling.h"
#include "apps/ranks/ranks.h"
#include "cli/llm_ranks.h"
#include "harness/trial.h"

#include <float.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static uw_llm_request request_of(const writing_wish *wish) {
    uw_llm_request request = {0};
    if (wish->max_tokens)
        request.max_tokens = (int)parse_integer("max-tokens", wish->max_tokens, 1, INT32_MAX);
    if (wish->temperature)
        request.temperature =
            (float)parse_real("temperature", wish->temperature, 0, FLT_MAX, "a number from 0");
    if (wish->top_k) request.top_k = (int)parse_integer("top-k", wish->top_k, 0, INT32_MAX);
    if (wish->top_p)
        request.top_p = (float)parse_real("top-p", wish->top_p, FLT_MIN, 1, "a number above 0, up to 1");
    if (wish->repetition_penalty)
        request.repetition_penalty = (float)parse_real("repetition-penalty", wish->repetition_penalty,
                                                       FLT_MIN, FLT_MAX, "a number above 0");
    request.seed = pick_seed(wish->seed);
    if (wish->stops.count > UW_LLM_MAX_STOPS) refuse("--stop is given more than %d times", UW_LLM_MAX_STOPS);
    memcpy(request.stops, wish->stops.items, wish->stops.count * sizeof *request.stops);
    return request;
}

writer open_writer(const command *self, operands given, const writing_wish *wish) {
    if (given.count != 1)
        refuse("%s takes one model, but got %d; for example: %s", self->name, given.count, self->example);
    writer opened = {.request = request_of(wish), .json = wish->json};
    uw_llm_options options = {.fp8 = wish->fp8, .batch = 1};
    if (wish->context) options.context = (int)parse_integer("context", wish->context, 1, INT32_MAX);

    start_ranks(wish->backend, given.items[0], &options);
    progress("loading %s", given.items[0]);
    uw_status status = uw_llm_open(&opened.llm, given.items[0], &options);
    progress("%s", "");
    if (status != UW_OK) refuse("%s", uw_llm_error_message());
    announce_share(opened.llm);

    uw_llm_suggestions suggested = usual_sampling(opened.llm, wish->top_k || wish->top_p);
    if (!wish->temperature) opened.request.temperature = suggested.temperature;
    if (!wish->top_k) opened.request.top_k = suggested.top_k;
    if (!wish->top_p) opened.request.top_p = suggested.top_p;
    if (!wish->repetition_penalty) opened.request.repetition_penalty = suggested.repetition_penalty;
    if (*suggested.unapplied) say("the model suggests %s, which is not applied", suggested.unapplied);
    return opened;
}

void close_writer(writer *self) {
    uw_llm_close(self->llm);
    ranks_leave();
}

static volatile sig_atomic_t interrupted;

static void note_interruption(int number) { interrupted = number; }

typedef struct {
    FILE *text;
    json_t *tokens;
    uw_llm_output last;
    double start, first_token, last_token; /* in seconds */
} answer;

static void take_outputs(const writer *self, answer *so_far) {
    const uw_llm_output *outputs;
    int count;
    if (uw_llm_step(self->llm, &outputs, &count) != UW_OK) refuse("%s", uw_llm_error_message());
    for (const uw_llm_output *output = outputs; output < outputs + count; output++) {
        so_far->last = *output;
        so_far->last_token = seconds_now();
        if (output->generated_tokens == 1) so_far->first_token = so_far->last_token;
        json_array_append_new(so_far->tokens, json_integer(output->token));
        fwrite(output->text, 1, output->text_bytes, so_far->text);
        if (self->json) continue;
        fwrite(output->text, 1, output->text_bytes, stdout);
        if (fflush(stdout) != 0) refuse("cannot write the answer");
    }
}

static void report(const writer *self, const answer *done, const char *text, size_t bytes) {
    static const char *const endings[] = {
        [UW_LLM_UNFINISHED] = "interrupted", [UW_LLM_STOP] = "stop", [UW_LLM_LENGTH] = "length"};
    int count = done->last.generated_tokens;
    if (!self->json) {
        if (!bytes || text[bytes - 1] != '\n') putchar('\n');
        fflush(stdout);
        if (done->last.finish == UW_LLM_LENGTH)
            say("stopped after %d tokens, %s", count,
                count == self->request.max_tokens ? "which --max-tokens can raise"
                                                  : "as the context is full");
        return;
    }
    int timed = in_simulator() ? 0 : count; /* its times would say nothing about a GPU */
    json_t *prompt = json_array();
    for (int i = 0; i < self->request.prompt.count; i++)
        json_array_append_new(prompt, json_integer(self->request.prompt.ids[i]));
    json_t *line =
        json_pack("{ss% sO ss so si sI so? so?}", "text", text, bytes, "tokens", done->tokens,
                  "finish_reason", endings[done->last.finish], "prompt_tokens", prompt, "cached_tokens",
                  done->last.cached_tokens, "seed", (json_int_t)self->request.seed, "seconds_to_first_token",
                  timed > 0 ? json_real(done->first_token - done->start) : NULL, "tokens_per_second",
                  timed > 1 ? json_real((count - 1) / (done->last_token - done->first_token)) : NULL);
    if (json_dumpf(line, stdout, JSON_REAL_PRECISION(5)) != 0 || putchar('\n') == EOF || fflush(stdout) != 0)
        refuse("cannot write the answer");
    json_decref(line);
}

static char *follow_request(const writer *self, uint64_t id, bool interruptible) {
    char *text;
    size_t bytes;
    answer so_far = {open_memstream(&text, &bytes), json_array(), .start = seconds_now()};
    if (!so_far.text) refuse("out of memory");
    interrupted = 0;
    sighandler_t before = interruptible ? signal(SIGINT, note_interruption) : SIG_DFL;
    while (!so_far.last.finish && !interrupted) take_outputs(self, &so_far);
    if (interruptible) signal(SIGINT, before);
    uw_llm_cancel(self->llm, id);
    if (fclose(so_far.text) != 0) refuse("out of memory");
    report(self, &so_far, text, bytes);
    json_decref(so_far.tokens);
    return text;
}

char *write_answer(writer *self, uw_llm_tokens prompt, bool interruptible) {
    uint64_t id;
    self->request.prompt = prompt;
    char *text = uw_llm_submit(self->llm, &self->request, &id) == UW_OK
                     ? follow_request(self, id, interruptible)
                     : NULL;
    if (!text) say("%s", uw_llm_error_message());
    free(prompt.ids);
    return text;
}
