#include "pool2d.h"

#include "descriptor.h"

extern const uw_rung uw_pool2d_direct, uw_pool2d_separable, uw_pool2d_chunks, uw_pool2d_teams;

static const uw_rung *const rungs[] = {&uw_pool2d_direct, &uw_pool2d_separable, &uw_pool2d_chunks,
                                       &uw_pool2d_teams};

static uw_status infer(uw_tensor *tensors, const double *options) {
    UW_TRY(infer_pooled(&tensors[X], options, &tensors[Y]));
    tensors[INDICES] = options[MODE] == MODE_MAX ? tensors[Y] : (uw_tensor){0};
    if (options[MODE] == MODE_MAX) tensors[INDICES].dtype = UW_I64;
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) { arrange_images(job, views, X + 1, X); }

/* Two passes save nothing where windows lie apart, and a large one has too few outputs to keep threads busy.
 */
static const uw_rung *choose(const uw_job *job) {
    enum { LARGE_WINDOW = 32 };
    uw_window w = pool_window(job->tensors[X].shape[1], job->tensors[X].shape[2], job->options);
    int64_t fresh_rows = w.down.outputs == 1 || w.down.stride > w.down.taps ? w.down.taps : w.down.stride;
    int64_t fresh_columns =
        w.across.outputs == 1 || w.across.stride > w.across.taps ? w.across.taps : w.across.stride;
    bool overlaps_little = 4 * fresh_rows * fresh_columns > (int64_t)w.down.taps * w.across.taps;
    if (overlaps_little && fresh_rows * fresh_columns > LARGE_WINDOW) return &uw_pool2d_teams;
    if (overlaps_little && uw_applies(&uw_pool2d_chunks, job)) return &uw_pool2d_chunks;
    return uw_applies(&uw_pool2d_separable, job) ? &uw_pool2d_separable : &uw_pool2d_teams;
}

const uw_op_definition uw_pool2d_op = {
    .about =
        {.name = "pool2d",
         .family = "nn",
         .doc = "the maximum or the average of each window of an image",
         .dtypes = UW_FLOATS,
         .output_count = 2,
         .tensor_count = 3,
         .tensors =
             {[Y] = {"y", "[N, C, windows down, windows across]"},
              [INDICES] = {"indices",
                           "i64, y's shape, for max: row * W + column of the first maximum or the last NaN",
                           .optional = true},
              [X] = {"x", "[N, C, H, W], fastest if contiguous or channels-last"}},
         .option_count = POOL_OPTIONS,
         .options = POOL_OPTION_INFO,
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_max_pool2d(uw_context *ctx, uw_tensor y, uw_tensor indices, uw_tensor x, uw_pool_window window) {
    return call_pool(ctx, &uw_pool2d_op.about, (uw_tensor[]){y, indices, x}, MODE_MAX, window);
}

uw_status uw_avg_pool2d(uw_context *ctx, uw_tensor y, uw_tensor x, uw_pool_window window) {
    return call_pool(ctx, &uw_pool2d_op.about, (uw_tensor[]){y, {0}, x}, MODE_AVERAGE, window);
}
