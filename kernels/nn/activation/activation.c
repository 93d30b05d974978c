#include "activation.h"

#include "core/op.h"
#include "device/elementwise/arrange.h"

extern const uw_rung uw_activation_scalar, uw_activation_float4, uw_activation_half2,
    uw_activation_eight_halves, uw_activation_engine;

static const uw_rung *const rungs[] = {&uw_activation_scalar, &uw_activation_float4, &uw_activation_half2,
                                       &uw_activation_eight_halves, &uw_activation_engine};

const char *const uw_activation_names[KINDS + 1] = {"relu", "leaky_relu", "elu",     "selu",
                                                    "gelu", "gelu_tanh",  "sigmoid", "hard_sigmoid",
                                                    "tanh", "softplus",   "swish",   "swiglu"};

/* Zero for the kinds that have no alpha. */
static const double usual_alphas[KINDS] = {
    [UW_ACTIVATION_LEAKY_RELU] = 0.01, [UW_ACTIVATION_ELU] = 1, [UW_ACTIVATION_SOFTPLUS] = 1};

uw_status uw_check_activation(const uw_op *op, const uw_tensor *tensors, const double *options) {
    int kind = (int)options[KIND], up = op->tensor_count - 1, x = up - 1;
    const char *name = uw_activation_names[kind];
    if (usual_alphas[kind] == 0 && !isnan(options[ALPHA]))
        return uw_invalid("alpha is %g; expected none (NaN) for %s", options[ALPHA], name);
    if (kind == UW_ACTIVATION_SOFTPLUS && options[ALPHA] == 0)
        return uw_invalid("alpha is 0; expected any other beta for softplus, which divides by it");
    bool has_up = tensors[up].dtype != UW_NO_DTYPE;
    if (has_up && kind != UW_ACTIVATION_SWIGLU) return uw_invalid("up is given; expected none for %s", name);
    if (!has_up && kind == UW_ACTIVATION_SWIGLU)
        return uw_invalid("up is absent; expected a tensor for swiglu");
    for (int t = op->output_count; t < op->tensor_count; t++)
        UW_TRY(uw_check_form(op, tensors, t, tensors[x]));
    return UW_OK;
}

void uw_arrange_activation(uw_job *job, uw_tensor *views, int count) {
    if (isnan(job->options[ALPHA])) job->options[ALPHA] = usual_alphas[(int)job->options[KIND]];
    uw_arrange_elementwise(job, views, count, ~0U);
}

extern const uw_op_definition uw_activation_op;

static uw_status infer(uw_tensor *tensors, const double *options) {
    tensors[Y] = uw_in_same_order(&tensors[X]);
    return uw_check_activation(&uw_activation_op.about, tensors, options);
}

static void arrange(uw_job *job, uw_tensor *views) { uw_arrange_activation(job, views, UP + 1); }

static const uw_rung *choose(const uw_job *job) {
    (void)job;
    return &uw_activation_engine;
}

const uw_op_definition uw_activation_op = {
    .about = {.name = "activation",
              .family = "nn",
              .doc = "y = f(x) for each element, or swish(x) * up",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "x's shape"},
                          [X] = {"x", "any shape", .in_place = true},
                          [UP] = {"up", "like x, for swiglu only", .optional = true, .in_place = true}},
              .option_count = 3,
              .options = ACTIVATION_OPTIONS,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_activation(uw_context *ctx, uw_tensor y, uw_tensor x, uw_activation_kind kind, double alpha) {
    return uw_call(ctx, &uw_activation_op.about, (uw_tensor[]){y, x, {0}},
                   (double[]){kind, alpha, USUAL_THRESHOLD});
}

uw_status uw_swiglu(uw_context *ctx, uw_tensor y, uw_tensor gate, uw_tensor up) {
    return uw_call(ctx, &uw_activation_op.about, (uw_tensor[]){y, gate, up},
                   (double[]){UW_ACTIVATION_SWIGLU, NAN, USUAL_THRESHOLD});
}
