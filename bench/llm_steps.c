/* Times the model by itself, without the tokenizer or the scheduler, and prints a JSON object.
 *
 *     llm_steps MODEL [--fp8] [--decoding=fastest|fused|graph|separate] [--prefill=TOKENS] BATCH...
 *
 * Each batch decodes greedily after its prompts. As in the engine, a step is submitted before the last is
 * collected, and the time is the wall clock's. */
#include "apps/clock.h"
#include "bench/llm_options.h"

#include <math.h>

enum {
    PROMPT = 32,
    STEPS = 128,
    PAGES_EACH = (PROMPT + STEPS) / MODEL_PAGE_TOKENS,
    MOST_BATCH = 256,
    RUNS = 3
};

/* Tokens and pages in a scattered order. */
static int32_t *scattered(int count, int limit) {
    enum { PRIME = 1000003 };
    int32_t *numbers = calloc((size_t)count, sizeof *numbers);
    if (!numbers) abort();
    for (int i = 0; i < count; i++) numbers[i] = (int32_t)((int64_t)i * PRIME % limit);
    return numbers;
}

static double time_prefill(llm_model *model, int length) {
    model_limits limits = model_limits_of(model);
    int32_t *tokens = scattered(length, limits.vocabulary), *pages = scattered(limits.pages, limits.pages),
            token;
    double start = seconds_now();
    for (int first = 0; first < length; first += limits.step_tokens) {
        int count = length - first < limits.step_tokens ? length - first : limits.step_tokens;
        insist(model_submit(model, &(model_piece){tokens + first, 0, count, first, pages}, 1, &why));
        insist(model_collect(model, &token, &why));
    }
    double taken = seconds_now() - start;
    free(tokens), free(pages);
    return taken;
}

static double time_decoding(llm_model *model, int batch) {
    model_limits limits = model_limits_of(model);
    insist((batch >= 1 && batch <= MOST_BATCH && batch * PAGES_EACH <= limits.pages) ||
           fail(&why, "a batch is %d; expected 1 to %d, and room for it", batch, MOST_BATCH));
    int32_t *prompts = scattered(batch * PROMPT, limits.vocabulary), sampled[MOST_BATCH];
    int32_t *pages = scattered(batch * PAGES_EACH, limits.pages);
    model_piece pieces[MOST_BATCH];
    for (size_t i = 0; i < (size_t)batch; i++) {
        pieces[i] = (model_piece){prompts + i * PROMPT, (int)i, PROMPT, 0, pages + i * PAGES_EACH};
        insist(model_submit(model, &pieces[i], 1, &why) && model_collect(model, &sampled[i], &why));
        pieces[i].tokens = &sampled[i], pieces[i].count = 1, pieces[i].position = PROMPT;
    }
    double start = seconds_now();
    for (int step = 0; step <= STEPS; step++) {
        if (step < STEPS) insist(model_submit(model, pieces, batch, &why));
        if (step > 0) insist(model_collect(model, sampled, &why));
        for (int i = 0; i < batch; i++) pieces[i].tokens = NULL, pieces[i].position++;
    }
    double taken = seconds_now() - start;
    free(prompts), free(pages);
    return taken / STEPS;
}

/* The first run records the graphs, and is not counted. */
static double median(double (*run)(llm_model *, int), llm_model *model, int size) {
    double times[RUNS];
    run(model, size);
    for (int i = 0; i < RUNS; i++) times[i] = run(model, size);
    return fmax(fmin(times[0], times[1]), fmin(fmax(times[0], times[1]), times[2]));
}

int main(int argc, char **argv) {
    double start = seconds_now();
    llm_model *model = open_as_asked(argc, argv, (model_options){0});
    printf("{\"load_s\": %.3f", seconds_now() - start);
    for (int i = 2; i < argc; i++) {
        const char *prefill = value_of(argv[i], "--prefill=");
        int size = (int)strtol(prefill ? prefill : argv[i], NULL, 10);
        if (prefill)
            printf(", \"prefill%d_us\": %.1f", size, 1e6 * median(time_prefill, model, size));
        else if (argv[i][0] != '-')
            printf(", \"batch%d_us\": %.1f", size, 1e6 * median(time_decoding, model, size));
    }
    puts("}");
    close_and_leave(model);
    return 0;
}
