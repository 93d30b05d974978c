#include "kernels/attention/attention/attention.h"

#include "kernels/attention/attention/arguments.h"

extern const uw_rung uw_attention_separate, uw_attention_fused, uw_attention_registers, uw_attention_mma,
    uw_attention_skipping, uw_attention_wgmma, uw_attention_overlapped, uw_attention_split;

static const uw_rung *const rungs[] = {
    &uw_attention_separate, &uw_attention_fused, &uw_attention_registers,  &uw_attention_mma,
    &uw_attention_skipping, &uw_attention_wgmma, &uw_attention_overlapped, &uw_attention_split};

static uw_status infer(uw_tensor *tensors, const double *options) {
    UW_TRY(uw_attention_check(&tensors[Q], options));
    tensors[O] = uw_attention_output(&tensors[Q]);
    tensors[LSE] = uw_attention_lse(&tensors[Q]);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    job->tensors[O] = uw_attention_rows(&views[O], true);
    job->tensors[LSE] = views[LSE];
    uw_attention_arrange(&job->tensors[Q], &views[Q], job->options);
}

/* Whether tall tiles of queries would be mostly padding, or too few for the GPU and each long. */
static bool suits_splitting(const uw_job *job) {
    enum { FEW_QUERIES = 16, MANY_KEYS = 1024 };
    const int64_t *q = job->tensors[Q].shape;
    return q[ROW_AXIS] <= FEW_QUERIES ||
           (2 * q[BATCH_AXIS] * q[HEAD_AXIS] <= job->gpu.sms && job->tensors[K].shape[ROW_AXIS] >= MANY_KEYS);
}

/* Overlapping pays in the plain steps of a job, and a short one has few. A causal one is half as long. */
static bool suits_overlapping(const uw_job *job) {
    enum { FEW_KEYS = 512 };
    const int64_t *k = job->tensors[K].shape;
    double window = job->options[WINDOW];
    int few = job->options[CAUSAL] != 0 ? 2 * FEW_KEYS : FEW_KEYS;
    return k[ROW_AXIS] > few && (window == 0 || window > few);
}

static const uw_rung *choose(const uw_job *job) {
    if (suits_splitting(job) && uw_applies(&uw_attention_split, job)) return &uw_attention_split;
    if (suits_overlapping(job) && uw_applies(&uw_attention_overlapped, job)) return &uw_attention_overlapped;
    if (uw_applies(&uw_attention_wgmma, job)) return &uw_attention_wgmma;
    return uw_applies(&uw_attention_skipping, job) ? &uw_attention_skipping : &uw_attention_registers;
}

const uw_op_definition uw_attention_op = {
    .about = {.name = "attention",
              .family = "attention",
              .doc = "softmax(scale q k^T + mask) v, without storing the scores",
              .dtypes = UW_FLOATS,
              .output_count = 2,
              .tensor_count = Q + ATTENTION_INPUT_COUNT,
              .tensors = {{"o", "batch x heads x queries x value_size; zeros for a query that sees no key"},
                          {"lse", "f32, batch x heads x queries: the log of the sum of exp(score)",
                           .optional = true, .has_own_dtype = true},
                          ATTENTION_INPUTS},
              .option_count = ATTENTION_OPTION_COUNT,
              .options = ATTENTION_OPTIONS,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_attention(uw_context *ctx, uw_tensor o, uw_tensor lse, uw_tensor q, uw_tensor k, uw_tensor v,
                       const uw_attention_options *options) {
    uw_tensor tensors[Q + ATTENTION_INPUT_COUNT] = {o, lse, q, k, v};
    double values[ATTENTION_OPTION_COUNT];
    uw_attention_spread(options, &tensors[Q], values);
    return uw_call(ctx, &uw_attention_op.about, tensors, values);
}
