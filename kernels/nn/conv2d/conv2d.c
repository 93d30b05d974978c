#include "conv2d.h"

#include "planes.h"
#include "shapes.h"
#include "winograd.h"

#include <inttypes.h>

extern const uw_rung uw_conv2d_direct, uw_conv2d_strips, uw_conv2d_unrolled, uw_conv2d_implicit,
    uw_conv2d_mma, uw_conv2d_tma, uw_conv2d_halo, uw_conv2d_folded, uw_conv2d_planes, uw_conv2d_winograd;
extern const uw_op_definition uw_conv2d_op;

static const uw_rung *const rungs[] = {
    &uw_conv2d_direct, &uw_conv2d_strips, &uw_conv2d_unrolled, &uw_conv2d_implicit, &uw_conv2d_mma,
    &uw_conv2d_tma,    &uw_conv2d_halo,   &uw_conv2d_folded,   &uw_conv2d_planes,   &uw_conv2d_winograd};

uw_status uw_conv2d_output(const uw_tensor *x, const uw_tensor *weight, const double *options, uw_tensor *y) {
    if (weight->rank != 4)
        return uw_invalid("weight has shape %s; expected [K, C / groups, R, S]", uw_shape_words(weight).text);
    UW_TRY(uw_check_window(x, weight->shape[2], weight->shape[3], options, false));
    int64_t groups = (int64_t)options[GROUPS], channels = x->shape[1], filters = weight->shape[0];
    if (groups < 1 || channels % groups || filters % groups)
        return uw_invalid("groups is %" PRId64 "; expected a divisor of both x's %" PRId64
                          " channels and weight's %" PRId64 " filters",
                          groups, channels, filters);
    if (weight->shape[1] != channels / groups)
        return uw_invalid("weight has shape %s; expected %" PRId64 " channels, since x has shape %s and "
                          "groups is %" PRId64,
                          uw_shape_words(weight).text, channels / groups, uw_shape_words(x).text, groups);
    uw_window w = uw_window_of(x->shape[2], x->shape[3], weight->shape[2], weight->shape[3], options, false);
    /* As in PyTorch, either input can ask for channels last. */
    const uw_tensor *like = uw_is_channels_last(weight) ? weight : x;
    *y = uw_images_like(like, (int64_t[]){x->shape[0], filters, w.down.outputs, w.across.outputs});
    return UW_OK;
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_op *op = &uw_conv2d_op.about;
    UW_TRY(uw_check_same_dtype(op, tensors, WEIGHT, X));
    UW_TRY(uw_conv2d_output(&tensors[X], &tensors[WEIGHT], options, &tensors[Y]));
    const uw_tensor *bias = &tensors[BIAS];
    if (bias->dtype == UW_NO_DTYPE) return UW_OK;
    UW_TRY(uw_check_same_dtype(op, tensors, BIAS, X));
    if (bias->rank == 1 && bias->shape[0] == tensors[WEIGHT].shape[0]) return UW_OK;
    return uw_invalid("bias has shape %s; expected [%" PRId64 "], one for each filter",
                      uw_shape_words(bias).text, tensors[WEIGHT].shape[0]);
}

void uw_conv2d_arrange(uw_job *job, uw_tensor *views, int count) {
    for (int t = 0; t < count; t++) {
        if (views[t].rank == 4) views[t] = uw_with_channels_last(views[t]);
        job->tensors[t] = views[t];
    }
}

static void arrange(uw_job *job, uw_tensor *views) { uw_conv2d_arrange(job, views, BIAS + 1); }

static const uw_rung *choose(const uw_job *job) {
    convolution c = forward_of(job);
    if (uw_applies(&uw_conv2d_planes, job) && uw_suits_planes(&job->gpu, &c)) return &uw_conv2d_planes;
    if (uw_suits_strips(&c)) return &uw_conv2d_strips;
    if (uw_applies(&uw_conv2d_winograd, job) && uw_suits_winograd(&job->gpu, &c, uw_winograd_for_outputs(&c)))
        return &uw_conv2d_winograd;
    if (uw_suits_folding(&job->gpu, &c) && uw_applies(&uw_conv2d_folded, job)) return &uw_conv2d_folded;
    if (uw_suits_tma(&c) && uw_applies(&uw_conv2d_tma, job))
        return uw_suits_halo(&job->gpu, &c) ? &uw_conv2d_halo : &uw_conv2d_tma;
    if (uw_applies(&uw_conv2d_mma, job)) return &uw_conv2d_mma;
    return uw_applies(&uw_conv2d_implicit, job) ? &uw_conv2d_implicit : &uw_conv2d_strips;
}

const uw_op_definition uw_conv2d_op = {
    .about = {.name = "conv2d",
              .family = "nn",
              .doc = "slides K filters over a batch of images, summing over taps and channels",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 4,
              .tensors = {[Y] = {"y", "[N, K, P, Q], with a pixel for each window"},
                          [X] = {"x", "[N, C, H, W]; NHWC is this shape with channels-last strides"},
                          [WEIGHT] = {"weight", "[K, C / groups, R, S]"},
                          [BIAS] = {"bias", "[K]", .optional = true}},
              .option_count = CONV2D_OPTIONS,
              .options = CONV2D_OPTION_LIST,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_conv2d(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor weight, uw_tensor bias,
                    uw_conv2d_options options) {
    return uw_call(ctx, &uw_conv2d_op.about, (uw_tensor[]){y, x, weight, bias},
                   (double[])CONV2D_OPTIONS_OF(options));
}
