// No element can be converted until its tile's largest is known. So one kernel finds that with atomics, a
// tiny one makes the scales, and a third converts. A thread takes one element.
#include "quantize.cuh"

struct tiling {
    int64_t count, rows, columns;
    int64_t tile_rows, tile_columns, tiles_down, tiles_across;
    bool whole;
};

DEVICE int64_t tile_of(int64_t i, tiling t) {
    int64_t column = i % t.columns, row = i / t.columns % t.rows, matrix = i / t.columns / t.rows;
    return t.whole ? 0
                   : (matrix * t.tiles_down + row / t.tile_rows) * t.tiles_across + column / t.tile_columns;
}

template <typename T> __global__ void find_largest(unsigned *largest, const T *x, tiling t) {
    int64_t i = thread_in_grid();
    if (i < t.count) raise_to(&largest[tile_of(i, t)], finite_size(x[i]));
}

__global__ void make_scales(float *scales, const unsigned *largest, int64_t tiles, scaling rule) {
    int64_t i = thread_in_grid();
    if (i < tiles) scales[i] = scale_for(__uint_as_float(largest[i]), rule);
}

template <typename T>
__global__ void convert(uint8_t *y, const T *x, const float *scales, tiling t, bool to_e5m2) {
    int64_t i = thread_in_grid();
    if (i < t.count) y[i] = round_pair((float)x[i] / scales[tile_of(i, t)], 0, to_e5m2);
}

template <typename T> static void run(const uw_job *job) {
    const uw_tensor *x = &job->tensors[X], *scales = &job->tensors[SCALES];
    uw_granularity per = granularity_of(job);
    tiling t = {uw_count(x),
                x->shape[1],
                x->shape[2],
                per == UW_PER_BLOCK ? TILE_SIDE : 1,
                per == UW_PER_ROW ? x->shape[2] : (int64_t)TILE_SIDE,
                scales->shape[1],
                scales->shape[2],
                per == UW_PER_TENSOR};
    int64_t tiles = uw_count(scales), blocks = t.count / THREADS + 1;
    unsigned *largest = zeroed_words(job);
    scaling rule = scaling_of(job);
    find_largest<<<blocks, THREADS, 0, job->stream>>>(largest, data<T>(job, X), t);
    make_scales<<<ceil_div(tiles, THREADS), THREADS, 0, job->stream>>>(data<float>(job, SCALES), largest,
                                                                       tiles, rule);
    convert<<<blocks, THREADS, 0, job->stream>>>(data<uint8_t>(job, Y), data<T>(job, X),
                                                 data<float>(job, SCALES), t, rule.to_e5m2);
}

RUNG(quantize_two_passes) = {
    .name = "two_passes",
    .idea = "atomics find each tile's largest; a second pass converts",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .scratch_bytes = word_per_tile,
    .launch = EACH_FLOAT(run),
};
