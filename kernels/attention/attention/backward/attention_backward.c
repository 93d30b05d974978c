/* Uses ops: attention */
#include "attention_backward.h"

#include "kernels/attention/attention/arguments.h"

extern const uw_op_definition uw_attention_backward_op;
extern const uw_rung uw_attention_backward_plain, uw_attention_backward_mma, uw_attention_backward_wgmma,
    uw_attention_backward_wide;

static const uw_rung *const rungs[] = {&uw_attention_backward_plain, &uw_attention_backward_mma,
                                       &uw_attention_backward_wgmma, &uw_attention_backward_wide};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_op *op = &uw_attention_backward_op.about;
    UW_TRY(uw_attention_check(&tensors[Q], options));
    UW_TRY(uw_check_form(op, tensors, DO, uw_attention_output(&tensors[Q])));
    UW_TRY(uw_check_form(op, tensors, O, uw_attention_output(&tensors[Q])));
    UW_TRY(uw_check_form(op, tensors, LSE, uw_attention_lse(&tensors[Q])));
    for (int t = Q; t <= V; t++)
        tensors[DQ + t - Q] = uw_attention_like(&tensors[t], tensors[t].shape[SIZE_AXIS]);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = DQ; t <= O; t++) job->tensors[t] = uw_attention_rows(&views[t], t <= DV);
    job->tensors[LSE] = views[LSE];
    uw_attention_arrange(&job->tensors[Q], &views[Q], job->options);
}

/* Whether both passes fit the GPU at once, with blocks that take only a few steps, or have a few waves of
 * blocks that take just one. They then end sooner than one pass does. */
static bool is_small(const uw_job *job) {
    enum { SHORT = 128, TILE = 64, FEW_WAVES = 3 };
    const int64_t *q = job->tensors[Q].shape, *k = job->tensors[K].shape;
    int64_t heads = q[BATCH_AXIS] * q[HEAD_AXIS], queries = q[HEAD_AXIS] * q[ROW_AXIS],
            longest = q[ROW_AXIS] > k[ROW_AXIS] ? q[ROW_AXIS] : k[ROW_AXIS];
    if (k[ROW_AXIS] <= TILE && queries <= TILE * k[HEAD_AXIS])
        return heads <= (int64_t)FEW_WAVES * job->gpu.sms;
    return k[ROW_AXIS] <= SHORT && queries <= SHORT * k[HEAD_AXIS] &&
           2 * heads * ((longest + TILE - 1) / TILE) <= job->gpu.sms;
}

static bool is_wide(const uw_job *job) {
    enum { NARROW = 64 };
    return job->tensors[Q].shape[SIZE_AXIS] > NARROW || job->tensors[V].shape[SIZE_AXIS] > NARROW;
}

static const uw_rung *choose(const uw_job *job) {
    if (!is_small(job) && uw_applies(&uw_attention_backward_wgmma, job)) return &uw_attention_backward_wgmma;
    if (is_wide(job) && uw_applies(&uw_attention_backward_wide, job)) return &uw_attention_backward_wide;
    return uw_applies(&uw_attention_backward_mma, job) ? &uw_attention_backward_mma
                                                       : &uw_attention_backward_plain;
}

const uw_op_definition uw_attention_backward_op = {
    .about = {.name = "attention_backward",
              .family = "attention",
              .doc = "the gradients of attention, from its inputs and its two outputs",
              .dtypes = UW_FLOATS,
              .output_count = 3,
              .tensor_count = Q + ATTENTION_INPUT_COUNT,
              .tensors = {{"dq", "q's shape"},
                          {"dk", "k's shape"},
                          {"dv", "v's shape"},
                          {"d_o", "the gradient of o"},
                          {"o", "the forward pass's output"},
                          {"lse", "the forward pass's log-sum-exp", .has_own_dtype = true},
                          ATTENTION_INPUTS},
              .option_count = ATTENTION_OPTION_COUNT,
              .options = ATTENTION_OPTIONS,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_attention_backward(uw_context *ctx, uw_tensor dq, uw_tensor dk, uw_tensor dv, uw_tensor d_o,
                                uw_tensor o, uw_tensor lse, uw_tensor q, uw_tensor k, uw_tensor v,
                                const uw_attention_options *options) {
    uw_tensor tensors[Q + ATTENTION_INPUT_COUNT] = {dq, dk, dv, d_o, o, lse, q, k, v};
    double values[ATTENTION_OPTION_COUNT];
    uw_attention_spread(options, &tensors[Q], values);
    return uw_call(ctx, &uw_attention_backward_op.about, tensors, values);
}
