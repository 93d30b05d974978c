// How the separable rung cuts its output into tiles. The rows of all images are numbered as one sequence, so
// a tile can hold several small images. A tile's row has `lanes` elements: a few columns, each with a slab of
// the depth.
#pragma once

#include "device/reduce.cuh"
#include "device/strided.cuh"
#include "pool2d.cuh"

constexpr int THREADS = 256;
constexpr int MOST_ROWS = THREADS; // of outputs: a thread works out each one's taps

struct tiling {
    int lane_bits, slab_bits; // both are powers of two
    int rows;                 // of outputs; 0 if not even one fits
    int input_rows;           // the most that lie under those
    divisor slabs, strips, rows_per_image;
    int64_t all_rows, blocks;
    int x_pitch, y_pitch;
};

// The most rows of input under this many rows of output, which may cross from image to image.
static inline int64_t rows_under(int64_t rows, uw_slide down) {
    int64_t left_over = max(down.inputs - down.outputs * down.stride, (int64_t)0);
    return (rows - 1) * down.stride + span_of(down) + ceil_div(rows - 1, down.outputs) * left_over;
}

// The widest power of two, between the limits, that wastes no more than a quarter of its tiles.
static inline int tile_bits_for(int64_t length, int least, int most) {
    int width = power_of_two_for(length, most);
    while (width > least && 4 * length < 3 * ceil_div(length, width) * width) width /= 2;
    return __builtin_ctz(width);
}

// The first pass takes `batch` rows at a time in each of `lanes / width` threads.
static inline tiling tiling_of(const uw_job *job, int width, int batch) {
    constexpr int USUAL_CELLS = 4096, MOST_BYTES = 40 * 1024, SLAB_BYTES = 128, TILES_PER_SM = 4;
    pool_shape shape = pool_shape_of(job, &job->tensors[X]);
    int size = uw_dtype_size(job->dtype), cell_bytes = formula_of(job) == ARGMAX ? 8 : 4;
    int64_t span = span_of(shape.down);
    tiling t = {};
    t.slab_bits = tile_bits_for(shape.depth, 32 / size, SLAB_BYTES / size);
    t.lane_bits = max(t.slab_bits + tile_bits_for(shape.across.outputs, max(WARP >> t.slab_bits, 1),
                                                  max(128 * min(width, 2) >> t.slab_bits, 1)),
                      2);
    // Rows under two tiles are pooled twice, so a tall window gets a tall, narrow tile.
    while (t.lane_bits > max(t.slab_bits, 3) &&
           4 * (span - shape.down.stride) * cell_bytes << t.lane_bits > MOST_BYTES)
        t.lane_bits--;
    t.slabs = divisor_of(ceil_div(shape.depth, 1 << t.slab_bits));
    t.strips = divisor_of(ceil_div(shape.across.outputs, 1 << (t.lane_bits - t.slab_bits)));
    t.rows_per_image = divisor_of(shape.down.outputs);
    t.all_rows = shape.images * shape.down.outputs;
    t.x_pitch = shape.across.inputs * shape.depth;
    t.y_pitch = shape.across.outputs * shape.depth;

    int64_t tiles_across = t.slabs.value * t.strips.value;
    int64_t room = USUAL_CELLS >> t.lane_bits, most = (MOST_BYTES >> t.lane_bits) / cell_bytes;
    while (room < 8 * (span - shape.down.stride) && 2 * room <= most) room *= 2;
    int64_t in_one_batch = batch * THREADS * width >> t.lane_bits;
    while (room > max(in_one_batch, 4 * span) &&
           t.all_rows * shape.down.stride * tiles_across < room * job->gpu.sms * TILES_PER_SM)
        room /= 2;
    if (room < 2 * span) room = most;
    for (int step = MOST_ROWS; step > 0; step /= 2)
        if (t.rows + step <= min(t.all_rows, (int64_t)MOST_ROWS) &&
            rows_under(t.rows + step, shape.down) <= room)
            t.rows += step;
    if (t.rows == 0) return t;
    t.input_rows = rows_under(t.rows, shape.down);
    t.blocks = ceil_div(t.all_rows, t.rows) * tiles_across;
    return t;
}
