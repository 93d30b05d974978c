/* Uses ops: sort */
#include "sample.h"

#include "core/op.h"

#include <upwarp/llm.h>

extern const uw_rung uw_sample_sorting, uw_sample_rejection, uw_sample_survey;
extern const uw_op_definition uw_sample_op;

static const uw_rung *const rungs[] = {&uw_sample_sorting, &uw_sample_rejection, &uw_sample_survey};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    static const uw_dtype dtypes[] = {
        [TEMPERATURE] = UW_F32, [TOP_K] = UW_I32,    [TOP_P] = UW_F32,
        [SEED] = UW_I64,        [POSITION] = UW_I32, [REPETITION_PENALTY] = UW_F32,
        [LATEST] = UW_I32};
    const uw_tensor *logits = &tensors[LOGITS];
    if (logits->rank != 2 || logits->shape[1] < 1 || logits->shape[1] > INT32_MAX)
        return uw_invalid("logits has shape %s; expected [rows, vocabulary], with 1 to 2^31 - 1 columns",
                          uw_shape_words(logits).text);
    for (int t = TEMPERATURE; t <= LATEST; t++)
        UW_TRY(uw_check_form(&uw_sample_op.about, tensors, t, uw_vector(NULL, dtypes[t], logits->shape[0])));
    uw_tensor bits = uw_matrix(NULL, UW_I32, logits->shape[0], (logits->shape[1] + 31) / 32);
    UW_TRY(uw_check_form(&uw_sample_op.about, tensors, SEEN, bits));
    if (!tensors[REPETITION_PENALTY].dtype != (!tensors[SEEN].dtype && !tensors[LATEST].dtype))
        return uw_invalid("repetition_penalty is %s; expected it exactly when seen or latest is given",
                          tensors[REPETITION_PENALTY].dtype ? "given" : "absent");
    tensors[TOKENS] = uw_vector(NULL, UW_I32, logits->shape[0]);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = TOKENS; t <= SEEN; t++) job->tensors[t] = views[t];
}

/* Rungs round differently, so the choice must not depend on the number of rows. */
static const uw_rung *choose(const uw_job *job) {
    enum { SHORT_ROW = 512 };
    return job->tensors[LOGITS].shape[1] <= SHORT_ROW ? &uw_sample_rejection : &uw_sample_survey;
}

#define PER_ROW(name, doc)                                                                                   \
    { name, doc, .optional = true, .has_own_dtype = true }

const uw_op_definition uw_sample_op = {
    .about =
        {.name = "sample",
         .family = "llm",
         .doc = "a token for each row of logits: the greatest, or a seeded draw with top-k and top-p",
         .dtypes = UW_FLOATS,
         .output_count = 1,
         .tensor_count = 10,
         .tensors =
             {[TOKENS] = {"tokens", "i32 [rows]", .has_own_dtype = true},
              [LOGITS] = {"logits", "[rows, vocabulary]"},
              [TEMPERATURE] = PER_ROW("temperature", "f32 [rows]: a row is greedy unless this is above 0"),
              [TOP_K] = PER_ROW("top_k", "i32 [rows]: if above 0, keep only that many of the greatest"),
              [TOP_P] =
                  PER_ROW("top_p", "f32 [rows]: then keep the fewest greatest whose share reaches this"),
              [SEED] = PER_ROW("seed", "i64 [rows]; 0 if absent"),
              [POSITION] = PER_ROW("position", "i32 [rows]: which draw of that seed; 0 if absent"),
              [REPETITION_PENALTY] =
                  PER_ROW("repetition_penalty",
                          "f32 [rows]: first divides the logits of seen tokens, or multiplies if negative"),
              [LATEST] = PER_ROW("latest", "i32 [rows]: a token that also counts as seen"),
              [SEEN] = PER_ROW(
                  "seen", "i32 [rows, vocabulary / 32 rounded up]: a bit for each token, from the lowest")},
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_sample(uw_context *ctx, uw_tensor tokens, uw_tensor logits, uw_sampling how) {
    return uw_call(ctx, &uw_sample_op.about,
                   (uw_tensor[]){tokens, logits, how.temperature, how.top_k, how.top_p, how.seed,
                                 how.position, how.repetition_penalty, how.latest, how.seen},
                   NULL);
}
