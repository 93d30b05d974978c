#include "passes.h"

#include "device/elementwise/arrange.h"

extern const uw_rung uw_rope_naive, uw_rope_turns, uw_rope_vector;
extern const uw_op_definition uw_rope_op;

const uw_rung *const uw_rope_rungs[ROPE_RUNGS] = {&uw_rope_naive, &uw_rope_turns, &uw_rope_vector};
const char *const uw_rope_pairings[] = {"halves", "interleaved", NULL};
const char *const uw_rope_scalings[] = {"unscaled", "linear", "llama3", NULL};

static uw_status check_frequencies(const uw_op *op, const double *options) {
    for (int i = 0; i < ROPE_OPTIONS; i++)
        if (op->options[i].type == UW_OPTION_REAL && !(options[i] > 0 && isfinite(options[i])))
            return uw_invalid("%s is %g; expected a positive number", op->options[i].name, options[i]);
    if (options[SCALING] == UW_ROPE_UNSCALED && options[FACTOR] != 1)
        return uw_invalid("factor is %g; expected 1, or a scaling that uses it", options[FACTOR]);
    if (options[SCALING] == UW_ROPE_LLAMA3 && options[HIGH_FREQ_FACTOR] <= options[LOW_FREQ_FACTOR])
        return uw_invalid("high_freq_factor is %g; expected more than low_freq_factor, %g",
                          options[HIGH_FREQ_FACTOR], options[LOW_FREQ_FACTOR]);
    return UW_OK;
}

static uw_tensor tokens_of(const uw_tensor *x) { return uw_dense(NULL, x->dtype, x->rank - 2, x->shape); }

static uw_status check_positions(uw_tensor positions, uw_tensor tokens) {
    if (positions.dtype != UW_I32 && positions.dtype != UW_I64)
        return uw_invalid("positions is %s; expected i32 or i64", uw_dtype_name(positions.dtype));
    uw_words shape = uw_shape_words(&positions);
    if (uw_broadcast(&positions, &tokens)) return UW_OK;
    return uw_invalid("positions has shape %s; expected one that broadcasts to the tokens' %s", shape.text,
                      uw_shape_words(&tokens).text);
}

uw_status uw_infer_rope(const uw_op *op, uw_tensor *tensors, const double *options) {
    const uw_tensor *x = &tensors[X];
    const char *name = op->tensors[X].name;
    if (isnan(options[PAIRING])) /* the wrong one fails silently, so there is no default */
        return uw_invalid("pairing is not given; expected halves or interleaved, whichever the model uses");
    UW_TRY(check_frequencies(op, options));
    if (x->rank < 3)
        return uw_invalid("%s has shape %s; expected [..., tokens, heads, head_dim]", name,
                          uw_shape_words(x).text);
    double turning = options[ROTARY_DIM], head_dim = (double)x->shape[x->rank - 1];
    if (turning == 0 && fmod(head_dim, 2) != 0)
        return uw_invalid("%s has shape %s; expected an even head_dim", name, uw_shape_words(x).text);
    if (turning < 0 || turning > head_dim || fmod(turning, 2) != 0)
        return uw_invalid("rotary_dim is %g; expected an even number up to head_dim, %g", turning, head_dim);
    if (tensors[POSITIONS].dtype) UW_TRY(check_positions(tensors[POSITIONS], tokens_of(x)));
    tensors[Y] = uw_in_same_order(x);
    return UW_OK;
}

void uw_arrange_rope(uw_job *job, uw_tensor *views, int direction) {
    int runs[] = {views[X].rank - 3, 1, 1, 1};
    uw_tensor tokens = tokens_of(&views[X]), *positions = &views[POSITIONS];
    for (int t = Y; t <= X; t++) {
        uw_tensor *folded = &job->tensors[t];
        *folded = uw_fold(&views[t], 4, runs);
        for (int axis = BATCH; axis <= HEAD;
             axis++) /* a stride that is never taken must not look misaligned */
            if (folded->shape[axis] == 1) folded->strides[axis] = 0;
    }
    if (positions->dtype) uw_broadcast(positions, &tokens);
    job->tensors[POSITIONS] = positions->dtype ? uw_fold(positions, 2, runs) : *positions;
    job->options[DIRECTION] = direction;
}

const uw_rung *uw_choose_rope(const uw_job *job) {
    return uw_applies(&uw_rope_vector, job) ? &uw_rope_vector : &uw_rope_turns;
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    return uw_infer_rope(&uw_rope_op.about, tensors, options);
}

static void arrange(uw_job *job, uw_tensor *views) { uw_arrange_rope(job, views, 1); }

const uw_op_definition uw_rope_op = {
    .about = {.name = "rope",
              .family = "nn",
              .doc = "rotary position embedding: turns pairs of values by angles that grow with the position",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "x's shape"},
                          [X] = {"x", "[..., tokens, heads, head_dim]", .in_place = true},
                          [POSITIONS] = ROPE_POSITIONS},
              .option_count = ROPE_OPTIONS,
              .options = ROPE_OPTION_LIST,
              .rung_count = ROPE_RUNGS},
    .rungs = uw_rope_rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = uw_choose_rope,
};

uw_rope_options uw_rope_defaults(uw_rope_pairing pairing) {
    const uw_option_info *about = uw_rope_op.about.options;
    return (uw_rope_options){.pairing = pairing,
                             .base = about[BASE].preset,
                             .factor = about[FACTOR].preset,
                             .low_freq_factor = about[LOW_FREQ_FACTOR].preset,
                             .high_freq_factor = about[HIGH_FREQ_FACTOR].preset,
                             .original_length = about[ORIGINAL_LENGTH].preset};
}

uw_status uw_call_rope(uw_context *ctx, const uw_op *op, const uw_tensor *tensors, uw_rope_options options) {
    return uw_call(ctx, op, tensors,
                   (double[]){options.pairing, options.base, (double)options.rotary_dim, options.scaling,
                              options.factor, options.low_freq_factor, options.high_freq_factor,
                              options.original_length});
}

uw_status uw_rope(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor positions, uw_rope_options options) {
    return uw_call_rope(ctx, &uw_rope_op.about, (uw_tensor[]){y, x, positions}, options);
}
