#include "quantize.h"

#include "core/op.h"

#include <float.h>
#include <math.h>

extern const uw_rung uw_quantize_two_passes, uw_quantize_registers, uw_quantize_streamed;

static const uw_rung *const rungs[] = {&uw_quantize_two_passes, &uw_quantize_registers,
                                       &uw_quantize_streamed};

static uw_status infer(uw_tensor *tensors, const double *options) {
    uw_tensor x = tensors[X];
    if (x.rank < 2)
        return uw_invalid("x has shape %s; expected [..., rows, columns]", uw_shape_words(&x).text);
    if (options[SCALE] < FLT_MIN || options[SCALE] > FLT_MAX)
        return uw_invalid("scale is %g; expected a positive f32 number, or none (NaN)", options[SCALE]);
    tensors[Y] = uw_dense(NULL, options[FORMAT] == TO_E4M3 ? UW_E4M3 : UW_E5M2, x.rank, x.shape);
    int64_t *rows = &x.shape[x.rank - 2], *columns = rows + 1;
    if (options[PER] == UW_PER_BLOCK) *rows = (*rows + TILE_SIDE - 1) / TILE_SIDE;
    *columns = options[PER] == UW_PER_ROW ? 1 : (*columns + TILE_SIDE - 1) / TILE_SIDE;
    for (int i = 0; options[PER] == UW_PER_TENSOR && i < x.rank; i++) x.shape[i] = 1;
    tensors[SCALES] = uw_dense(NULL, UW_F32, x.rank, x.shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    int rank = views[X].rank;
    bool one_row = job->options[PER] == UW_PER_TENSOR && uw_has_layout(&views[X], UW_DENSE) &&
                   uw_has_layout(&views[Y], UW_DENSE);
    for (int t = Y; t <= X; t++)
        job->tensors[t] = uw_fold(&views[t], 3, one_row ? (int[]){0, 0, rank} : (int[]){rank - 2, 1, 1});
}

static const uw_rung *choose(const uw_job *job) {
    return uw_applies(&uw_quantize_registers, job) ? &uw_quantize_registers : &uw_quantize_streamed;
}

const uw_op_definition uw_quantize_op = {
    .about = {.name = "quantize",
              .family = "linalg",
              .doc = "converts to FP8 and scales, so that x is about y * scales",
              .dtypes = UW_FLOATS,
              .output_count = 2,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "x / scale in FP8, saturated", .has_own_dtype = true},
                          [SCALES] = {"scales",
                                      "f32: each tile's largest finite |x| over FP8's largest; 1 for zeros",
                                      .has_own_dtype = true},
                          [X] = {"x", "[..., rows, columns]"}},
              .option_count = 3,
              .options = {[FORMAT] = {"format", "y's dtype", UW_OPTION_CHOICE, TO_E4M3,
                                      (const char *const[]){"e4m3", "e5m2", NULL}},
                          [PER] = {"per", "what shares a scale; a group is 1x128 and a block 128x128",
                                   UW_OPTION_CHOICE, UW_PER_ROW,
                                   (const char *const[]){"tensor", "row", "group", "block", NULL}},
                          [SCALE] = {"scale", "if given, it is every scale", UW_OPTION_REAL, NAN}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_quantize(uw_context *ctx, uw_tensor y, uw_tensor scales, uw_tensor x, uw_granularity per,
                      double scale) {
    return uw_call(ctx, &uw_quantize_op.about, (uw_tensor[]){y, scales, x},
                   (double[]){y.dtype == UW_E5M2 ? TO_E5M2 : TO_E4M3, per, scale});
}
