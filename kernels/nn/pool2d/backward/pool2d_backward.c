#include "pool2d_backward.h"

#include "../descriptor.h"

#include <string.h>

extern const uw_rung uw_pool2d_backward_direct, uw_pool2d_backward_quads, uw_pool2d_backward_halving;

static const uw_rung *const rungs[] = {&uw_pool2d_backward_direct, &uw_pool2d_backward_quads,
                                       &uw_pool2d_backward_halving};

static uw_status check_pooled(const char *name, const uw_tensor *given, const uw_tensor *pooled) {
    if (uw_same_shape(given, pooled)) return UW_OK;
    return uw_invalid("%s has shape %s; expected %s, as the forward pass gives", name,
                      uw_shape_words(given).text, uw_shape_words(pooled).text);
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    uw_tensor pooled;
    UW_TRY(infer_pooled(&tensors[X], options, &pooled));
    UW_TRY(check_pooled("dy", &tensors[DY], &pooled));
    if (tensors[X].dtype != tensors[DY].dtype)
        return uw_invalid("x is %s; expected %s, like dy", uw_dtype_name(tensors[X].dtype),
                          uw_dtype_name(tensors[DY].dtype));
    uw_dtype due = options[MODE] == MODE_MAX ? UW_I64 : UW_NO_DTYPE;
    if (tensors[INDICES].dtype != due)
        return uw_invalid("indices is %s; expected %s for %s", uw_dtype_name(tensors[INDICES].dtype),
                          uw_dtype_name(due), pool_modes[(int)options[MODE]]);
    if (due == UW_I64) UW_TRY(check_pooled("indices", &tensors[INDICES], &pooled));
    tensors[DX] = uw_images_like(&tensors[X], tensors[X].shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    views[X] = (uw_tensor){0};
    arrange_images(job, views, INDICES + 1, DX);
}

static const uw_rung *choose(const uw_job *job) {
    if (uw_applies(&uw_pool2d_backward_halving, job)) return &uw_pool2d_backward_halving;
    return uw_applies(&uw_pool2d_backward_quads, job) ? &uw_pool2d_backward_quads
                                                      : &uw_pool2d_backward_direct;
}

const uw_op_definition uw_pool2d_backward_op = {
    .about = {.name = "pool2d_backward",
              .family = "nn",
              .doc = "the gradient of pool2d",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 4,
              .tensors = {[DX] = {"dx", "x's shape"},
                          [DY] = {"dy", "y's shape"},
                          [X] = {"x", "[N, C, H, W]; its elements are not read"},
                          [INDICES] = {"indices", "for max: those that pool2d gave", .optional = true,
                                       .has_own_dtype = true}},
              .option_count = POOL_OPTIONS,
              .options = POOL_OPTION_INFO,
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

/* dx has x's shape, and one element repeated through that shape stands in for x. */
static uw_status call_backward(uw_context *ctx, uw_tensor dx, uw_tensor dy, uw_tensor indices, int mode,
                               uw_pool_window window) {
    uw_tensor x = dx;
    x.data = dy.data;
    memset(x.strides, 0, sizeof x.strides);
    return call_pool(ctx, &uw_pool2d_backward_op.about, (uw_tensor[]){dx, dy, x, indices}, mode, window);
}

uw_status uw_max_pool2d_backward(uw_context *ctx, uw_tensor dx, uw_tensor dy, uw_tensor indices,
                                 uw_pool_window window) {
    return call_backward(ctx, dx, dy, indices, MODE_MAX, window);
}

uw_status uw_avg_pool2d_backward(uw_context *ctx, uw_tensor dx, uw_tensor dy, uw_pool_window window) {
    return call_backward(ctx, dx, dy, (uw_tensor){0}, MODE_AVERAGE, window);
}
