#include "tests/server/mock_model.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct llm_model {
    model_limits limits;
    uint32_t *slots;
    int64_t *last_writer;                    /* for each page, a piece counted from the first step */
    int32_t *sampled[MODEL_STEPS_IN_FLIGHT]; /* by the step's number */
    int counts[MODEL_STEPS_IN_FLIGHT];
    int64_t submitted, collected, pieces;
    int microseconds;
};

static uint32_t mix(uint32_t hash, uint32_t value) {
    hash = (hash ^ value) * 0x9E3779B1U + 1;
    return hash ^ hash >> 15;
}

enum { SET_WORDS = (MOCK_VOCABULARY + 31) / 32 };

/* A draw with a penalty depends on the whole set of the earlier tokens and the last. */
static int32_t draw(uint32_t sum_of_slots, model_sampling sampling, const uint32_t *seen, int32_t last) {
    for (int i = 0; penalises(sampling) && i < SET_WORDS; i++)
        sum_of_slots = mix(sum_of_slots, seen[i] | (last / 32 == i ? 1U << last % 32 : 0));
    return (int32_t)(mix(sum_of_slots, sampling.temperature > 0 ? (uint32_t)sampling.seed : 0) %
                     MOCK_VOCABULARY);
}

int32_t mock_next_token(const int32_t *tokens, int count, model_sampling sampling) {
    uint32_t slot = 0, sum = 0, seen[SET_WORDS] = {0};
    for (int i = 0; i < count; i++) {
        sum += slot = mix(slot, tokens[i]);
        seen[tokens[i] / 32] |= 1U << tokens[i] % 32;
    }
    return draw(sum, sampling, seen, tokens[count - 1]);
}

llm_model *model_open(const char *folder, const model_options *options, failure *why) {
    (void)folder, (void)why;
    llm_model *model = calloc(1, sizeof *model);
    model->limits = (model_limits){.vocabulary = MOCK_VOCABULARY,
                                   .pages = options->pages ? options->pages : 4096,
                                   .sequences = options->sequences ? options->sequences : 256,
                                   .step_tokens = options->step_tokens ? options->step_tokens : 2048,
                                   .context = options->context ? options->context : 512};
    int capacity = model->limits.pages * MODEL_PAGE_TOKENS;
    if (model->limits.context > capacity) model->limits.context = capacity;
    model->slots = calloc(model->limits.pages, MODEL_PAGE_TOKENS * sizeof *model->slots);
    model->last_writer = calloc(model->limits.pages, sizeof *model->last_writer);
    for (int i = 0; i < MODEL_STEPS_IN_FLIGHT; i++)
        model->sampled[i] = calloc(model->limits.sequences, sizeof(int32_t));
    const char *pace = getenv("MOCK_STEP_MICROSECONDS");
    model->microseconds = pace ? (int)strtol(pace, NULL, 10) : 0;
    return model;
}

void model_close(llm_model *model) {
    if (!model) return;
    for (int i = 0; i < MODEL_STEPS_IN_FLIGHT; i++) free(model->sampled[i]);
    free(model->last_writer);
    free(model->slots);
    free(model);
}

model_limits model_limits_of(const llm_model *model) { return model->limits; }

/* `first` is the number of this step's first piece. Its pieces run together, so none may touch a page that
 * another writes. */
static bool run_piece(llm_model *model, const model_piece *piece, int64_t first, int32_t *sampled,
                      failure *why) {
    int before = (int)((model->submitted + 1) % MODEL_STEPS_IN_FLIGHT), end = piece->position + piece->count;
    if (piece->sampling.seed == MOCK_FATAL_SEED) return fail(why, "the mock was told to fail");
    if (piece->count < 1 || end > model->limits.context) return fail(why, "a piece is empty or too long");
    if (!piece->tokens &&
        (piece->count != 1 || piece->follows < 0 || piece->follows >= model->counts[before]))
        return fail(why, "a piece follows nothing");
    const int32_t *tokens = piece->tokens ? piece->tokens : &model->sampled[before][piece->follows];

    int64_t self = ++model->pieces;
    uint32_t previous = 0, sum = 0;
    for (int i = 0; i < end; i++) {
        int32_t page = piece->pages[i / MODEL_PAGE_TOKENS];
        if (page < 0 || page >= model->limits.pages) return fail(why, "page %d does not exist", page);
        if (model->last_writer[page] >= first && model->last_writer[page] != self)
            return fail(why, "two pieces of a step use page %d, and one writes it", page);
        uint32_t *slot = &model->slots[page * MODEL_PAGE_TOKENS + i % MODEL_PAGE_TOKENS];
        if (i >= piece->position) {
            *slot = mix(previous, tokens[i - piece->position]);
            model->last_writer[page] = self;
        }
        sum += previous = *slot;
    }
    *sampled = draw(sum, piece->sampling, piece->seen, tokens[piece->count - 1]);
    return true;
}

bool model_submit(llm_model *model, const model_piece *pieces, int count, failure *why) {
    if (model->submitted - model->collected == MODEL_STEPS_IN_FLIGHT)
        return fail(why, "too many steps in flight");
    if (count < 1 || count > model->limits.sequences) return fail(why, "a step has %d pieces", count);
    int step = (int)(model->submitted % MODEL_STEPS_IN_FLIGHT), tokens = 0;
    int64_t first = model->pieces + 1;
    for (int i = 0; i < count; i++) {
        if (!run_piece(model, &pieces[i], first, &model->sampled[step][i], why)) return false;
        tokens += pieces[i].count;
    }
    model->counts[step] = count;
    model->submitted++;
    return tokens <= model->limits.step_tokens || fail(why, "a step has %d tokens", tokens);
}

bool model_collect(llm_model *model, int32_t *tokens, failure *why) {
    if (model->collected == model->submitted) return fail(why, "no step is in flight");
    if (model->microseconds) usleep(model->microseconds);
    int step = (int)(model->collected++ % MODEL_STEPS_IN_FLIGHT);
    memcpy(tokens, model->sampled[step], model->counts[step] * sizeof *tokens);
    return true;
}
