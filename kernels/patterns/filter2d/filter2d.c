#include "kernels/patterns/filter1d/descriptor.h"

extern const uw_rung uw_filter2d_naive, uw_filter2d_constant, uw_filter2d_halo_tiles, uw_filter2d_cached_halo,
    uw_filter2d_register_window, uw_filter2d_unrolled, uw_filter2d_flat;
extern const uw_op_definition uw_filter2d_op;

static const uw_rung *const rungs[] = {
    &uw_filter2d_naive,           &uw_filter2d_constant, &uw_filter2d_halo_tiles, &uw_filter2d_cached_halo,
    &uw_filter2d_register_window, &uw_filter2d_unrolled, &uw_filter2d_flat};

static uw_status infer(uw_tensor *tensors, const double *options) {
    return infer_filter(&uw_filter2d_op.about, tensors, options, 2);
}

/* Costs are in a tile's products. Tiles cost as if they were full, and as if there were one for every SM. */
static bool suits_flat(const uw_job *job) {
    enum { HEIGHT = 32, WIDTH = 128, TILE_OVERHEAD = 70, FLAT_PRODUCT = 10, FLAT_OVERHEAD = 80 };
    const int64_t *shape = job->tensors[X].shape;
    int64_t tiles = shape[0] * ((shape[1] + HEIGHT - 1) / HEIGHT) * ((shape[2] + WIDTH - 1) / WIDTH);
    double taps = (double)uw_count(&job->tensors[WEIGHTS]), pixels = (double)uw_count(&job->tensors[X]);
    double padded = (double)(tiles > job->gpu.sms ? tiles : job->gpu.sms) * HEIGHT * WIDTH;
    return pixels * (FLAT_PRODUCT * taps + FLAT_OVERHEAD) < padded * (taps + TILE_OVERHEAD);
}

static const uw_rung *choose(const uw_job *job) {
    if (suits_flat(job)) return &uw_filter2d_flat;
    return uw_applies(&uw_filter2d_unrolled, job) ? &uw_filter2d_unrolled : &uw_filter2d_register_window;
}

const uw_op_definition uw_filter2d_op = {
    .about = {.name = "filter2d",
              .family = "patterns",
              .doc = "slide a matrix of weights over the last two axes",
              .dtypes = 1 << UW_F32,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "x's shape"},
                          [X] = {"x", "[..., height, width]"},
                          [WEIGHTS] = {"weights", "[rows, columns], centred on each output"}},
              .option_count = 1,
              .options = {[BORDER] = BORDER_OPTION},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange_filter,
    .choose = choose,
};

uw_status uw_filter2d(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor weights, uw_border border) {
    return uw_call(ctx, &uw_filter2d_op.about, (uw_tensor[]){y, x, weights}, (double[]){border});
}
