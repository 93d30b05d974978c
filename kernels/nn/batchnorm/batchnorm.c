#include "batchnorm.h"

#include "descriptor.h"

extern const uw_rung uw_batchnorm_simple, uw_batchnorm_split, uw_batchnorm_on_chip, uw_batchnorm_columns;
extern const uw_op_definition uw_batchnorm_op;

static const uw_rung *const rungs[] = {&uw_batchnorm_simple, &uw_batchnorm_split, &uw_batchnorm_on_chip,
                                       &uw_batchnorm_columns};

static uw_status check_statistics(const uw_tensor *tensors, bool training) {
    const uw_tensor *x = &tensors[X];
    bool has_mean = tensors[RUNNING_MEAN].dtype != UW_NO_DTYPE;
    if (has_mean != (tensors[RUNNING_VAR].dtype != UW_NO_DTYPE))
        return uw_invalid("%s is absent; expected both running statistics or neither",
                          has_mean ? "running_var" : "running_mean");
    if (!training && !has_mean)
        return uw_invalid("running_mean is absent; expected running statistics, since training is false");
    if (training && x->shape[1] > 0 && uw_count(x) == x->shape[1])
        return uw_invalid("x has shape %s; expected more than one value in each channel for training",
                          uw_shape_words(x).text);
    return UW_OK;
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *x = &tensors[X];
    bool training = options[TRAINING] != 0;
    UW_TRY(check_batch(x));
    for (int t = WEIGHT; t <= RUNNING_VAR; t++)
        UW_TRY(check_parameter(uw_batchnorm_op.about.tensors[t].name, &tensors[t], x));
    UW_TRY(check_statistics(tensors, training));
    if (!(options[EPS] >= 0)) return uw_invalid("eps is %g; expected 0 or more", options[EPS]);
    tensors[Y] = uw_images_like(x, x->shape);
    tensors[MEAN] = tensors[INV_STD] = uw_vector(NULL, UW_F32, x->shape[1]);
    bool updates = training && tensors[RUNNING_MEAN].dtype != UW_NO_DTYPE;
    for (int i = 0; i < 2; i++)
        tensors[NEW_RUNNING_MEAN + i] =
            updates ? uw_vector(NULL, tensors[RUNNING_MEAN + i].dtype, x->shape[1]) : (uw_tensor){0};
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) { arrange_channels(job, views, RUNNING_VAR + 1, X); }

static const uw_rung *choose(const uw_job *job) {
    return choose_by_runs(job, &job->tensors[X], &uw_batchnorm_split, &uw_batchnorm_on_chip,
                          &uw_batchnorm_columns);
}

const uw_op_definition uw_batchnorm_op = {
    .about = {.name = "batchnorm",
              .family = "nn",
              .doc = "(x - mean) / sqrt(variance + eps) * weight + bias, with the statistics of each channel",
              .dtypes = UW_FLOATS,
              .output_count = 5,
              .tensor_count = 10,
              .tensors =
                  {[Y] = {"y", "x's shape"},
                   [MEAN] = {"mean", "f32 [C]: the mean that was used", .optional = true},
                   [INV_STD] = {"inv_std", "f32 [C]: 1 / sqrt(variance + eps)", .optional = true},
                   [NEW_RUNNING_MEAN] = {"new_running_mean", "in training: moved towards the batch's mean",
                                         .optional = true},
                   [NEW_RUNNING_VAR] = {"new_running_var",
                                        "in training: moved towards the batch's unbiased variance",
                                        .optional = true},
                   [X] = {"x", "[N, C, ...], fastest if contiguous or channels-last"},
                   [WEIGHT] = {"weight", "[C], in f32 or x's dtype", .optional = true, .has_own_dtype = true},
                   [BIAS] = {"bias", "[C], in f32 or x's dtype", .optional = true, .has_own_dtype = true},
                   [RUNNING_MEAN] = {"running_mean", "[C], in f32 or x's dtype; inference needs it",
                                     .optional = true, .has_own_dtype = true, .updated_by = NEW_RUNNING_MEAN},
                   [RUNNING_VAR] = {"running_var", "[C], in f32 or x's dtype; inference needs it",
                                    .optional = true, .has_own_dtype = true, .updated_by = NEW_RUNNING_VAR}},
              .option_count = 3,
              .options = {[TRAINING] = {"training", "use the batch's statistics, not the running ones",
                                        UW_OPTION_FLAG, 0},
                          [MOMENTUM] = {"momentum", "the batch's share in the new running statistics",
                                        UW_OPTION_REAL, 0.1},
                          [EPS] = {"eps", "added to the variance", UW_OPTION_REAL, 1e-5}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_batchnorm(uw_context *ctx, uw_tensor y, uw_tensor mean, uw_tensor inv_std, uw_tensor x,
                       const uw_batchnorm_layer *layer) {
    if (!layer) return uw_invalid("batchnorm: layer is NULL; expected its parameters");
    uw_tensor tensors[] = {
        y, mean, inv_std, [X] = x, layer->weight, layer->bias, layer->running_mean, layer->running_var};
    if (layer->training) {
        tensors[NEW_RUNNING_MEAN] = layer->running_mean;
        tensors[NEW_RUNNING_VAR] = layer->running_var;
    }
    return uw_call(
        ctx, &uw_batchnorm_op.about, tensors,
        (double[]){[TRAINING] = layer->training, [MOMENTUM] = layer->momentum, [EPS] = layer->eps});
}
