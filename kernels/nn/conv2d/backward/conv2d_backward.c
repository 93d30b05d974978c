#include "conv2d_backward.h"

#include "../planes.h"
#include "../shapes.h"

extern const uw_op_definition uw_conv2d_backward_op;

static const uw_rung *const rungs[] = {&uw_conv2d_backward_strips,  &uw_conv2d_backward_implicit,
                                       &uw_conv2d_backward_mma,     &uw_conv2d_backward_tma,
                                       &uw_conv2d_backward_folded,  &uw_conv2d_backward_planes,
                                       &uw_conv2d_backward_winograd};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_op *op = &uw_conv2d_backward_op.about;
    UW_TRY(uw_check_same_dtype(op, tensors, X, DY));
    UW_TRY(uw_check_same_dtype(op, tensors, WEIGHT, DY));
    const uw_tensor *dy = &tensors[DY], *x = &tensors[X], *weight = &tensors[WEIGHT];
    uw_tensor y;
    UW_TRY(uw_conv2d_output(x, weight, options, &y));
    if (!uw_same_shape(dy, &y))
        return uw_invalid("dy has shape %s; expected %s, like the forward pass's y", uw_shape_words(dy).text,
                          uw_shape_words(&y).text);
    tensors[DX] = uw_images_like(x, x->shape);
    tensors[DWEIGHT] = uw_images_like(weight, weight->shape);
    tensors[DBIAS] = uw_vector(NULL, dy->dtype, weight->shape[0]);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    if (views[DWEIGHT].dtype == UW_NO_DTYPE) views[X] = (uw_tensor){0};
    if (views[DX].dtype == UW_NO_DTYPE) views[WEIGHT] = (uw_tensor){0};
    uw_conv2d_arrange(job, views, WEIGHT + 1);
}

static const uw_rung *choose(const uw_job *job) {
    convolution c = uw_has_elements(&job->tensors[DX]) ? uw_problem_of_dx(job) : uw_problem_of_dweight(job);
    if (!uw_has_elements(&c.in)) return &uw_conv2d_backward_strips;
    if (uw_applies(&uw_conv2d_backward_planes, job) && uw_suits_planes(&job->gpu, &c))
        return &uw_conv2d_backward_planes;
    if (uw_suits_strips(&c)) return &uw_conv2d_backward_strips;
    if (uw_applies(&uw_conv2d_backward_winograd, job) && uw_gradients_suit_winograd(job))
        return &uw_conv2d_backward_winograd;
    if (uw_suits_folding(&job->gpu, &c) && uw_applies(&uw_conv2d_backward_folded, job))
        return &uw_conv2d_backward_folded;
    if (uw_suits_tma(&c) && uw_applies(&uw_conv2d_backward_tma, job)) return &uw_conv2d_backward_tma;
    if (uw_applies(&uw_conv2d_backward_mma, job)) return &uw_conv2d_backward_mma;
    return uw_applies(&uw_conv2d_backward_implicit, job) ? &uw_conv2d_backward_implicit
                                                         : &uw_conv2d_backward_strips;
}

const uw_op_definition uw_conv2d_backward_op = {
    .about = {.name = "conv2d_backward",
              .family = "nn",
              .doc = "the gradients of conv2d's input, weight and bias",
              .dtypes = UW_FLOATS,
              .output_count = 3,
              .tensor_count = 6,
              .tensors = {[DX] = {"dx", "x's shape", .optional = true},
                          [DWEIGHT] = {"dweight", "weight's shape", .optional = true},
                          [DBIAS] = {"dbias", "[K]", .optional = true},
                          [DY] = {"dy", "[N, K, P, Q]"},
                          [X] = {"x", "[N, C, H, W]; read only for dweight"},
                          [WEIGHT] = {"weight", "[K, C / groups, R, S]; read only for dx"}},
              .option_count = CONV2D_OPTIONS,
              .options = CONV2D_OPTION_LIST,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_conv2d_backward(uw_context *ctx, uw_tensor dx, uw_tensor dweight, uw_tensor dbias, uw_tensor dy,
                             uw_tensor x, uw_tensor weight, uw_conv2d_options options) {
    return uw_call(ctx, &uw_conv2d_backward_op.about, (uw_tensor[]){dx, dweight, dbias, dy, x, weight},
                   (double[])CONV2D_OPTIONS_OF(options));
}
