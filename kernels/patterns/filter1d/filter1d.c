#include "descriptor.h"

extern const uw_rung uw_filter1d_naive, uw_filter1d_constant, uw_filter1d_halo_tiles, uw_filter1d_cached_halo,
    uw_filter1d_register_window, uw_filter1d_fft, uw_filter1d_flat;
extern const uw_op_definition uw_filter1d_op;

static const uw_rung *const rungs[] = {
    &uw_filter1d_naive,           &uw_filter1d_constant, &uw_filter1d_halo_tiles, &uw_filter1d_cached_halo,
    &uw_filter1d_register_window, &uw_filter1d_fft,      &uw_filter1d_flat};

static uw_status infer(uw_tensor *tensors, const double *options) {
    return infer_filter(&uw_filter1d_op.about, tensors, options, 1);
}

/* Transforms take as long as a few hundred taps, for whole segments, and several microseconds to start. One
 * thread's walk over very many taps outlasts that start. */
static bool suits_fft(const uw_job *job) {
    enum { TAPS_OF_EQUAL_COST = 256, SEGMENT = 4096, PRODUCTS_PER_SM_IN_START = 3 << 20, LONG_WALK = 5000 };
    int64_t length = job->tensors[X].shape[2], signals = job->tensors[X].shape[0];
    int64_t taps = uw_count(&job->tensors[WEIGHTS]);
    double saved = (double)signals * ((double)length * (double)taps -
                                      ((double)(length + taps) + SEGMENT / 2.0) * TAPS_OF_EQUAL_COST);
    bool walks_long = taps >= LONG_WALK && signals <= job->gpu.sms;
    return job->gpu.fast_doubles && (walks_long || saved > (double)job->gpu.sms * PRODUCTS_PER_SM_IN_START);
}

/* Costs are in a tile's products. A tile costs as if it were full, and is slow to start. One thread's walk
 * over many taps is slower still. */
static bool suits_flat(const uw_job *job) {
    enum { TILE_OVERHEAD = 40, START_PER_SM = 160000, FLAT_PRODUCT = 5, FLAT_OVERHEAD = 80, LONG_WALK = 96 };
    const uw_tensor *x = &job->tensors[X];
    int64_t tiles = x->shape[0] * ((x->shape[2] + SHORTEST_TILE - 1) / SHORTEST_TILE),
            taps = uw_count(&job->tensors[WEIGHTS]);
    if (taps > LONG_WALK && tiles < job->gpu.sms) return false;
    return (double)uw_count(x) * (double)(FLAT_PRODUCT * taps + FLAT_OVERHEAD) <
           (double)tiles * SHORTEST_TILE * (double)(taps + TILE_OVERHEAD) +
               (double)job->gpu.sms * START_PER_SM;
}

static const uw_rung *choose(const uw_job *job) {
    if (uw_applies(&uw_filter1d_fft, job) && suits_fft(job)) return &uw_filter1d_fft;
    return uw_applies(&uw_filter1d_flat, job) && suits_flat(job) ? &uw_filter1d_flat
                                                                 : &uw_filter1d_register_window;
}

const uw_op_definition uw_filter1d_op = {
    .about = {.name = "filter1d",
              .family = "patterns",
              .doc = "slide a vector of weights along the last axis",
              .dtypes = 1 << UW_F32,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "x's shape"},
                          [X] = {"x", "[..., length]"},
                          [WEIGHTS] = {"weights", "[taps], centred on each output"}},
              .option_count = 1,
              .options = {[BORDER] = BORDER_OPTION},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange_filter,
    .choose = choose,
};

uw_status uw_filter1d(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor weights, uw_border border) {
    return uw_call(ctx, &uw_filter1d_op.about, (uw_tensor[]){y, x, weights}, (double[]){border});
}
