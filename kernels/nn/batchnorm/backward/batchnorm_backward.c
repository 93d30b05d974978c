#include "batchnorm_backward.h"

#include "../descriptor.h"

extern const uw_rung uw_batchnorm_backward_split, uw_batchnorm_backward_on_chip,
    uw_batchnorm_backward_columns;
extern const uw_op_definition uw_batchnorm_backward_op;

static const uw_rung *const rungs[] = {&uw_batchnorm_backward_split, &uw_batchnorm_backward_on_chip,
                                       &uw_batchnorm_backward_columns};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    const uw_op *op = &uw_batchnorm_backward_op.about;
    const uw_tensor *x = &tensors[X];
    UW_TRY(check_batch(x));
    UW_TRY(uw_check_form(op, tensors, DY, *x));
    for (int t = MEAN; t <= INV_STD; t++)
        UW_TRY(uw_check_form(op, tensors, t, uw_vector(NULL, UW_F32, x->shape[1])));
    UW_TRY(check_parameter("weight", &tensors[WEIGHT], x));
    tensors[DX] = uw_images_like(x, x->shape);
    uw_dtype dtype = tensors[WEIGHT].dtype == UW_NO_DTYPE ? UW_F32 : tensors[WEIGHT].dtype;
    tensors[DWEIGHT] = tensors[DBIAS] = uw_vector(NULL, dtype, x->shape[1]);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) { arrange_channels(job, views, WEIGHT + 1, X); }

static const uw_rung *choose(const uw_job *job) {
    return choose_by_runs(job, &job->tensors[X], &uw_batchnorm_backward_split, &uw_batchnorm_backward_on_chip,
                          &uw_batchnorm_backward_columns);
}

const uw_op_definition uw_batchnorm_backward_op = {
    .about = {.name = "batchnorm_backward",
              .family = "nn",
              .doc = "the gradients of batchnorm",
              .dtypes = UW_FLOATS,
              .output_count = 3,
              .tensor_count = 8,
              .tensors = {[DX] = {"dx", "x's shape", .optional = true},
                          [DWEIGHT] = {"dweight", "[C], in weight's dtype, or f32 without one",
                                       .optional = true},
                          [DBIAS] = {"dbias", "[C], in weight's dtype, or f32 without one", .optional = true},
                          [DY] = {"dy", "x's shape"},
                          [X] = {"x", "[N, C, ...]"},
                          [MEAN] = {"mean", "f32 [C], from batchnorm", .has_own_dtype = true},
                          [INV_STD] = {"inv_std", "f32 [C], from batchnorm", .has_own_dtype = true},
                          [WEIGHT] = {"weight", "[C], in f32 or x's dtype", .optional = true,
                                      .has_own_dtype = true}},
              .option_count = 1,
              .options = {[TRAINING] = {"training", "the statistics were the batch's, so they depend on x",
                                        UW_OPTION_FLAG, 0}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_batchnorm_backward(uw_context *ctx, uw_tensor dx, uw_tensor dweight, uw_tensor dbias,
                                uw_tensor dy, uw_tensor x, uw_tensor mean, uw_tensor inv_std,
                                uw_tensor weight, bool training) {
    return uw_call(ctx, &uw_batchnorm_backward_op.about,
                   (uw_tensor[]){dx, dweight, dbias, dy, x, mean, inv_std, weight},
                   (double[]){[TRAINING] = training});
}
