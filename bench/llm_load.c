/* The C API's side of bench/serve.py. It reads rounds of requests as JSON, submits each round at once, and
 * prints the seconds from then until each request's first and last tokens. Usage: llm_load MODEL CONTEXT <
 * ROUNDS */
#include "apps/clock.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <upwarp/engine.h>

static void check(uw_status status) {
    if (status == UW_OK) return;
    fprintf(stderr, "llm_load: %s\n", uw_llm_error_message());
    exit(EXIT_FAILURE);
}

static void submit(uw_llm *llm, const json_t *asked, json_t *times) {
    json_t *prompt = json_object_get(asked, "prompt");
    uw_llm_request request = {.prompt.ids = calloc(json_array_size(prompt), sizeof(int32_t)),
                              .max_tokens = (int)json_integer_value(json_object_get(asked, "max_tokens")),
                              .ignore_eos = true,
                              .user = times};
    for (json_t *id; request.prompt.ids && (id = json_array_get(prompt, request.prompt.count));)
        request.prompt.ids[request.prompt.count++] = (int32_t)json_integer_value(id);
    check(uw_llm_submit(llm, &request, NULL));
    free(request.prompt.ids);
}

static json_t *run_round(uw_llm *llm, const json_t *requests) {
    json_t *all_times = json_array();
    double start = seconds_now();
    for (size_t i = 0; i < json_array_size(requests); i++) {
        json_array_append_new(all_times, json_array());
        submit(llm, json_array_get(requests, i), json_array_get(all_times, i));
    }
    while (uw_llm_busy(llm)) {
        const uw_llm_output *outputs;
        int count;
        check(uw_llm_step(llm, &outputs, &count));
        double now = seconds_now() - start;
        for (int i = 0; i < count; i++) {
            if (outputs[i].generated_tokens == 1) json_array_append_new(outputs[i].user, json_real(now));
            if (outputs[i].finish) json_array_append_new(outputs[i].user, json_real(now));
        }
    }
    return all_times;
}

int main(int argc, char **argv) {
    json_t *rounds = argc == 3 ? json_loadf(stdin, 0, NULL) : NULL;
    if (!rounds) {
        fputs("usage: llm_load MODEL CONTEXT < ROUNDS; bench/serve.py runs it\n", stderr);
        return EXIT_FAILURE;
    }
    uw_llm *llm;
    check(uw_llm_open(&llm, argv[1], &(uw_llm_options){.context = (int)strtol(argv[2], NULL, 10)}));
    json_t *report = json_array();
    for (size_t i = 0; i < json_array_size(rounds); i++)
        json_array_append_new(report, run_round(llm, json_array_get(rounds, i)));
    uw_llm_close(llm);
    int error = json_dumpf(report, stdout, 0);
    json_decref(report);
    json_decref(rounds);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
