/* Uses ops: gemm_fp8 grouped_gemm */
#include "moe.h"

#include "core/op.h"

#include <inttypes.h>

extern const uw_rung uw_moe_loop, uw_moe_grouped, uw_moe_tensor_cores, uw_moe_streamed, uw_moe_fused,
    uw_moe_fp8;
extern const uw_op_definition uw_moe_op;

static const uw_rung *const rungs[] = {&uw_moe_loop,     &uw_moe_grouped, &uw_moe_tensor_cores,
                                       &uw_moe_streamed, &uw_moe_fused,   &uw_moe_fp8};

enum { MOST_SLOTS_IN_ALL = 1 << 30, LONGEST = 1 << 20, MOST_ROUND_TO = 1024 };

uw_status uw_moe_check_layer(const uw_tensor *x, const uw_tensor *logits, const uw_tensor *gate_up,
                             const uw_tensor *down) {
    if (x->rank != 2 || x->shape[0] > MOST_SLOTS_IN_ALL || x->shape[1] > LONGEST)
        return uw_invalid("x has shape %s; expected [tokens, width], at most [2^30, 2^20]",
                          uw_shape_words(x).text);
    int64_t tokens = x->shape[0], width = x->shape[1], experts = logits->rank == 2 ? logits->shape[1] : 0;
    if (!(UW_FLOATS >> logits->dtype & 1) || experts < 1 || experts > UW_MOE_MOST_EXPERTS ||
        logits->shape[0] != tokens)
        return uw_invalid(
            "logits is %s %s; expected f32, f16 or bf16 [%" PRId64 ", experts], with 1 to %d experts",
            uw_dtype_name(logits->dtype), uw_shape_words(logits).text, tokens, UW_MOE_MOST_EXPERTS);
    if (down->rank != 3 || down->shape[0] != experts || down->shape[1] != width || down->shape[2] > LONGEST)
        return uw_invalid("down has shape %s; expected [%" PRId64 ", %" PRId64
                          ", hidden], with hidden at most 2^20",
                          uw_shape_words(down).text, experts, width);
    if (gate_up->rank != 3 || gate_up->shape[0] != experts || gate_up->shape[1] != 2 * down->shape[2] ||
        gate_up->shape[2] != width)
        return uw_invalid(
            "gate_up has shape %s; expected [%" PRId64 ", %" PRId64 ", %" PRId64 "], since down has %s",
            uw_shape_words(gate_up).text, experts, 2 * down->shape[2], width, uw_shape_words(down).text);
    return UW_OK;
}

uw_status uw_moe_check_slots(const char *name, const uw_tensor *chosen, int64_t tokens) {
    if (chosen->dtype != UW_I32 || chosen->rank != 2 || chosen->shape[0] != tokens || chosen->shape[1] < 1 ||
        chosen->shape[1] > UW_MOE_MOST_SLOTS)
        return uw_invalid("%s is %s %s; expected i32 [%" PRId64 ", slots], with 1 to %d slots", name,
                          uw_dtype_name(chosen->dtype), uw_shape_words(chosen).text, tokens,
                          UW_MOE_MOST_SLOTS);
    if (uw_count(chosen) > MOST_SLOTS_IN_ALL)
        return uw_invalid("%s has %" PRId64 " slots in all; expected at most 2^30", name, uw_count(chosen));
    return UW_OK;
}

static uw_status check_scales(const uw_tensor *tensors, int scales, int of) {
    const uw_op *op = &uw_moe_op.about;
    bool due = tensors[of].dtype == UW_E4M3;
    if (due != (tensors[scales].dtype != UW_NO_DTYPE))
        return uw_invalid("%s is %s; expected %s, since %s is %s", op->tensors[scales].name,
                          due ? "absent" : "given", due ? "it" : "none", op->tensors[of].name,
                          uw_dtype_name(tensors[of].dtype));
    const int64_t *s = tensors[of].shape;
    int64_t blocks[] = {s[0], (s[1] + SCALE_BLOCK - 1) / SCALE_BLOCK, (s[2] + SCALE_BLOCK - 1) / SCALE_BLOCK};
    return uw_check_form(op, tensors, scales, uw_dense(NULL, UW_F32, 3, blocks));
}

static uw_status check_router(const uw_tensor *tensors, const double *options) {
    if (options[MOST_PAIRS] < 0 || options[MOST_PAIRS] > MOST_SLOTS_IN_ALL)
        return uw_invalid("most_pairs is %g; expected from 0 to 2^30", options[MOST_PAIRS]);
    if (options[ROUND_TO] < 0 || options[ROUND_TO] > MOST_ROUND_TO)
        return uw_invalid("round_to is %g; expected from 0 to %d", options[ROUND_TO], MOST_ROUND_TO);
    if (tensors[GIVEN_EXPERTS].dtype && options[ROUND_TO] != 0)
        return uw_invalid("round_to is %g; expected 0, since the experts are given", options[ROUND_TO]);
    if (tensors[GIVEN_EXPERTS].dtype)
        return uw_moe_check_slots("given", &tensors[GIVEN_EXPERTS], tensors[X].shape[0]);
    int64_t experts = tensors[LOGITS].shape[1],
            most = experts < UW_MOE_MOST_SLOTS ? experts : UW_MOE_MOST_SLOTS;
    if (options[TOP_K] < 1 || options[TOP_K] > (double)most)
        return uw_invalid("top_k is %g; expected from 1 to %" PRId64 ", with %" PRId64 " experts",
                          options[TOP_K], most, experts);
    uw_tensor chosen = uw_matrix(NULL, UW_I32, tensors[X].shape[0], sizes_of_moe(tensors, options).slots);
    return uw_moe_check_slots("chosen", &chosen, chosen.shape[0]);
}

static uw_status check_fp8_products(const uw_tensor *x, const uw_tensor *down) {
    if (x->dtype != UW_BF16 || down->dtype != UW_E4M3)
        return uw_invalid("x is %s and the experts are %s; expected bf16 and e4m3, with fp8_products",
                          uw_dtype_name(x->dtype), uw_dtype_name(down->dtype));
    for (int axis = 1; axis <= 2; axis++)
        if (down->shape[axis] == 0 || down->shape[axis] % UW_CHUNK_BYTES != 0)
            return uw_invalid("down has shape %s; expected a width and a hidden size of 16, 32 and so on, "
                              "with fp8_products",
                              uw_shape_words(down).text);
    return UW_OK;
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    uw_dtype dtype = tensors[X].dtype;
    UW_TRY(uw_moe_check_layer(&tensors[X], &tensors[LOGITS], &tensors[GATE_UP], &tensors[DOWN]));
    if (tensors[GATE_UP].dtype != dtype && tensors[GATE_UP].dtype != UW_E4M3)
        return uw_invalid("gate_up is %s; expected e4m3, or %s like x", uw_dtype_name(tensors[GATE_UP].dtype),
                          uw_dtype_name(dtype));
    UW_TRY(uw_check_same_dtype(&uw_moe_op.about, tensors, DOWN, GATE_UP));
    UW_TRY(check_scales(tensors, GATE_UP_SCALES, GATE_UP));
    UW_TRY(check_scales(tensors, DOWN_SCALES, DOWN));
    UW_TRY(check_router(tensors, options));
    if (options[FP8_PRODUCTS] != 0) UW_TRY(check_fp8_products(&tensors[X], &tensors[DOWN]));
    moe_sizes s = sizes_of_moe(tensors, options);
    tensors[Y] = uw_matrix(NULL, dtype, s.tokens, s.width);
    tensors[PRE] = uw_matrix(NULL, dtype, s.rows, 2 * s.hidden);
    tensors[CHOSEN] = uw_matrix(NULL, UW_I32, s.tokens, s.slots);
    tensors[WEIGHTS] = uw_matrix(NULL, UW_F32, s.tokens, s.slots);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = Y; t <= GIVEN_EXPERTS; t++) job->tensors[t] = views[t];
}

/* With few rows for each expert, all that counts is how fast the weights are read. */
static const uw_rung *choose(const uw_job *job) {
    enum { FEW_ROWS = 8 };
    if (job->options[FP8_PRODUCTS] != 0) return &uw_moe_fp8;
    if (!uw_applies(&uw_moe_tensor_cores, job)) return &uw_moe_grouped;
    moe_sizes s = sizes_of_moe(job->tensors, job->options);
    int64_t few = job->tensors[DOWN].dtype == UW_E4M3 ? 4 * FEW_ROWS : FEW_ROWS;
    if (s.pairs <= few * s.experts) return &uw_moe_streamed;
    return uw_applies(&uw_moe_fused, job) ? &uw_moe_fused : &uw_moe_tensor_cores;
}

#define OPTIONAL(name, doc)                                                                                  \
    { name, doc, .optional = true, .has_own_dtype = true }

const uw_op_definition uw_moe_op = {
    .about =
        {.name = "moe",
         .family = "llm",
         .doc = "for each token, the weighted sum of the SwiGLU experts that its logits choose",
         .dtypes = 1 << UW_F16 | 1 << UW_BF16,
         .output_count = 4,
         .tensor_count = 11,
         .tensors = {[Y] = {"y", "[tokens, width]"},
                     [PRE] = {"pre",
                              "[rows, 2 * hidden]: gate and up, by expert and then by token; rows of zeros "
                              "pad each expert's to a multiple of 16, and follow the last",
                              .optional = true},
                     [CHOSEN] = OPTIONAL("chosen", "i32 [tokens, slots]: the experts, or -1"),
                     [WEIGHTS] = OPTIONAL("weights", "f32 [tokens, slots]: their weights"),
                     [X] = {"x", "[tokens, width]"},
                     [LOGITS] = {"logits", "[tokens, experts] in f32, f16 or bf16, with up to 1024 experts",
                                 .has_own_dtype = true},
                     [GATE_UP] = {"gate_up", "[experts, 2 * hidden, width], in x's dtype or in e4m3",
                                  .has_own_dtype = true},
                     [DOWN] = {"down", "[experts, width, hidden], in gate_up's dtype", .has_own_dtype = true},
                     [GATE_UP_SCALES] =
                         OPTIONAL("gate_up_scales", "for e4m3: f32, one for each 128 x 128 of each matrix"),
                     [DOWN_SCALES] = OPTIONAL("down_scales", "the same for down"),
                     [GIVEN_EXPERTS] = OPTIONAL(
                         "given", "i32 [tokens, slots]: distinct experts or -1, in place of the top k")},
         .option_count = 6,
         .options =
             {[TOP_K] = {"top_k",
                         "experts for each token, up to 32; the lower wins a tie, and NaN is the greatest",
                         UW_OPTION_INTEGER, 1},
              [SCORING] = {"scoring", "how logits become weights", UW_OPTION_CHOICE, UW_SCORE_SOFTMAX,
                           (const char *const[]){"softmax", "sigmoid", NULL}},
              [RENORMALISE] = {"renormalise", "a token's weights are divided by their sum", UW_OPTION_FLAG,
                               1},
              [MOST_PAIRS] = {"most_pairs", "if not 0, given fills at most this many slots",
                              UW_OPTION_INTEGER, 0},
              [FP8_PRODUCTS] =
                  {"fp8_products",
                   "for e4m3 experts and bf16 tokens: the input of each product is rounded to "
                   "e4m3, with a scale for each 1 x 128",
                   UW_OPTION_FLAG, 0},
              [ROUND_TO] =
                  {"round_to",
                   "if not 0, each expert drops or gains tokens to reach the nearest multiple of "
                   "this; for training",
                   UW_OPTION_INTEGER, 0}},
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_moe(uw_context *ctx, uw_tensor y, const uw_moe_saved *saved, uw_tensor x,
                 const uw_router *router, const uw_experts *experts) {
    if (!router || !experts)
        return uw_invalid("moe: %s is NULL; expected a struct", router ? "experts" : "router");
    uw_moe_saved kept = saved ? *saved : (uw_moe_saved){0};
    uw_tensor tensors[] = {y,
                           kept.pre,
                           kept.chosen,
                           kept.weights,
                           x,
                           router->logits,
                           experts->gate_up,
                           experts->down,
                           experts->gate_up_scales,
                           experts->down_scales,
                           router->given};
    double options[] = {router->top_k,         router->scoring,
                        router->renormalise,   (double)router->most_pairs,
                        experts->fp8_products, router->round_to};
    return uw_call(ctx, &uw_moe_op.about, tensors, options);
}
