// A whole tensor, or a very long row, does not fit in a block, so it has to be read twice after all. Here
// both passes move patches, with one atomic for each. The second pass runs backwards, to start with what is
// still in L2.
#include "patch.cuh"

template <typename T>
__global__ void __launch_bounds__(THREADS) measure_patches(patches<T> all, unsigned *largest, bool per_row) {
    patch mine = my_patch(all, thread_in_grid());
    chunk held[DEPTH] = {};
    load_patch(held, all, mine);
    float size = largest_in_patch(held, all);
    if (mine.member == 0 && mine.height > 0) raise_to(&largest[per_row ? mine.row : 0], size);
}

template <typename T>
__global__ void __launch_bounds__(THREADS)
    convert_patches(patches<T> all, float *scales, const unsigned *largest, bool per_row) {
    int64_t thread = (int64_t)(gridDim.x - 1 - blockIdx.x) * THREADS + threadIdx.x;
    patch mine = my_patch(all, thread);
    chunk held[DEPTH] = {};
    load_patch(held, all, mine);
    int64_t tile = per_row && mine.height > 0 ? mine.row : 0;
    float scale = scale_for(all.rule.fixed > 0 ? 0 : __uint_as_float(largest[tile]), all.rule);
    if (per_row ? mine.height > 0 && mine.across + mine.member == 0 : thread == 0) scales[tile] = scale;
    store_patch(held, all, mine, scale);
}

static const char *objection(const uw_job *job) {
    return granularity_of(job) > UW_PER_ROW ? "it is for scales per tensor or per row" : nullptr;
}

template <typename T> static void run(const uw_job *job) {
    patches<T> all =
        patches_of<T>(job, 1, min(job->tensors[X].shape[2], (int64_t)THREADS * DEPTH * PER_CHUNK<T>));
    bool per_row = granularity_of(job) == UW_PER_ROW, measures = isnan(all.rule.fixed);
    unsigned *largest = measures ? zeroed_words(job) : nullptr;
    if (measures) launch(job, measure_patches<T>, grid_for(all), all, largest, per_row);
    launch(job, convert_patches<T>, grid_for(all), all, data<float>(job, SCALES), largest, per_row);
}

RUNG(quantize_streamed) = {
    .name = "streamed",
    .idea = "two passes of chunks, for tiles too big to hold",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_DENSE, UW_ROWS},
    .objection = objection,
    .scratch_bytes = word_per_tile,
    .launch = EACH_FLOAT(run),
};
