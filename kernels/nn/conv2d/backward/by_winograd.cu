// The weight's gradient by Winograd's method. The 16 products are filters by channels, summed over a part of
// the tiles, and both of their operands are transformed on the way to shared memory.
#include "../winograd.cuh"
#include "conv2d_backward.h"

constexpr int FILTERS_PER_THREAD = FILTERS / COLUMNS;

// What a block adds up: a group, and the tiles from `first` to before `end`.
struct share {
    unsigned group, first, end;
};

// Where a tile's squares are. Each thread works out one tile in THREADS, and notes it for all the channels.
struct alignas(16) note {
    int64_t in_x, in_dy;
    unsigned inside_x, inside_dy;
};

constexpr int STEPS_NOTED = THREADS / BK;
static_assert(sizeof(winograd_memory::a) + sizeof(winograd_memory::b) + sizeof(note[2 * THREADS]) <=
              WINOGRAD_SHARED_BYTES);

DEVICE note note_of(const convolution &c, const tiling &tiles, unsigned number, share mine) {
    if (number >= mine.end) return {};
    tile at = tile_of(tiles, number),
         corner = {at.image, at.row - (int)c.down.padding, at.column - (int)c.across.padding};
    return {offset_of(c.in, corner), offset_of(c.out, at), inside_of<SIDE>(c.in, corner.row, corner.column),
            inside_of<TILE>(c.out, at.row, at.column)};
}

// The transforms turn an infinity into NaN, and carry it to taps that never met it.
DEVICE float sum_directly(const convolution &c, const tiling &tiles, share mine, int64_t filter, int tap,
                          int64_t channel) {
    float sum = 0;
#pragma unroll 1
    for (unsigned n = mine.first * TILE * TILE; n < mine.end * TILE * TILE && !isnan(sum); n++) {
        tile at = tile_of(tiles, n / (TILE * TILE));
        int row = at.row + n / TILE % TILE, column = at.column + n % TILE;
        if (row < c.out.shape[ROW] && column < c.out.shape[COLUMN])
            sum += element<float>(c.out, at.image, row, column, mine.group, filter) *
                   under_tap<float>(c, at.image, row, column, mine.group, tap / TAPS, tap % TAPS, channel);
    }
    return sum;
}

// The taps of four filters, from `first` on, in one channel.
DEVICE void store_taps(const convolution &c, const tiling &tiles, share mine, int64_t part, int64_t first,
                       int64_t channel, const square<SIDE> (&sums)[4]) {
    auto weight = [&](int i, int tap) -> float & {
        return element<float>(c.weight, part, first + i, tap / TAPS, tap % TAPS, channel);
    };
    int filters = min(c.out.shape[CHANNEL] - first, (int64_t)4);
    bool finite = true;
#pragma unroll
    for (int i = 0; i < 4 && i < filters; i++) {
        square<TAPS> taps = both_ways(gather_taps, sums[i]);
#pragma unroll
        for (int tap = 0; tap < TAPS * TAPS; tap++)
            finite &= isfinite(weight(i, tap) = taps.rows[tap / TAPS].at[tap % TAPS]);
    }
    if (finite) return;
#pragma unroll 1
    for (int n = 0; n < filters * TAPS * TAPS; n++)
        if (int i = n / (TAPS * TAPS), tap = n % (TAPS * TAPS); !isfinite(weight(i, tap)))
            weight(i, tap) = sum_directly(c, tiles, mine, first + i, tap, channel);
}

// `c.weight` is the first part, and the others follow it as more banks.
__global__ void __launch_bounds__(THREADS, 1)
    conv2d_dweight_winograd(const __grid_constant__ convolution c, const winograd_grid grid,
                            const tiling tiles, bool channels_are_close) {
    extern __shared__ winograd_memory shared[];
    note *notes = (note *)(&shared->b + 1);
    block_place block = place_of_block(grid, blockIdx.x);
    unsigned steps = grid.steps, groups = c.out.shape[GROUP], first = block.outer / groups * steps * BK;
    share ours = {block.outer % groups, first, min(first + steps * BK, tiles.count)};
    auto take_notes = [&](unsigned step) {
        unsigned number = step * BK + threadIdx.x;
        notes[number % (2 * THREADS)] = note_of(c, tiles, first + number, ours);
    };
    take_notes(0);
    __syncthreads();

    // A channel or filter past the end repeats the last, and its sums are dropped.
    duty mine = duty_of_thread(!channels_are_close);
    auto plane_of = [&](const uw_tensor &images, int64_t channel) {
        return &element<float>(images, 0, 0, 0, ours.group, min(channel, images.shape[CHANNEL] - 1));
    };
    const float *x = plane_of(c.in, block.column + mine.column), *dy[FILTERS_PER_THREAD];
    for (int i = 0; i < FILTERS_PER_THREAD; i++)
        dy[i] = plane_of(c.out, block.filter + i * COLUMNS + mine.column);
    wait_for_earlier_kernels();

    square<SIDE> inputs;
    square<TILE> gradients[FILTERS_PER_THREAD];
    auto load = [&](unsigned step) {
        if ((step + 1) % STEPS_NOTED == 0) take_notes(step + 1);
        note n = notes[(step * BK + mine.k) % (2 * THREADS)];
        inputs = load_square<SIDE>(c.in, x + n.in_x, n.inside_x);
#pragma unroll
        for (int i = 0; i < FILTERS_PER_THREAD; i++)
            gradients[i] = load_square<TILE>(c.out, dy[i] + n.in_dy, n.inside_dy);
    };
    auto put = [&](auto &a, auto &b) {
        put_in_b(b[mine.k], mine.column, both_ways(spread_inputs, inputs));
#pragma unroll
        for (int i = 0; i < FILTERS_PER_THREAD; i++)
            put_in_a(a[mine.k], mine.column + i * COLUMNS, both_ways(spread_outputs, gradients[i]));
    };
    load(0);
    multiply_places(*shared, steps, load, put, [] {});

    mine = duty_of_thread(false);
    if (block.column + mine.column >= c.in.shape[CHANNEL]) return;
#pragma unroll 1
    for (int filter = 4 * mine.k; filter < FILTERS; filter += 4 * BK) {
        square<SIDE> sums[4];
        load_sums(sums, *shared, filter, mine.column);
        store_taps(c, tiles, ours, block.outer, block.filter + filter, block.column + mine.column, sums);
    }
}

static size_t scratch_bytes(const uw_gpu *gpu, const convolution *c) {
    return max(uw_winograd_for_weights(gpu, c).parts * uw_count(&c->weight) * sizeof(float),
               uw_bias_by_threads.scratch_bytes(gpu, c));
}

static void launch_parts(const uw_job *job, const convolution *c) {
    winograd_grid grid = uw_winograd_for_weights(&job->gpu, c);
    convolution in_parts = *c;
    in_parts.weight = uw_dense(job->scratch, UW_F32, c->weight.rank, c->weight.shape);
    launch(job, conv2d_dweight_winograd, {grid.blocks, THREADS, WINOGRAD_SHARED_BYTES}, in_parts, grid,
           tiling_of(c), uw_channels_are_close(&c->in));
    uw_add_parts(job, &c->weight, &in_parts.weight, grid.parts, uw_count(&c->weight));
    if (c->bias.data) uw_bias_by_threads.launch(job, c);
}

const weight_method uw_weights_by_winograd = {scratch_bytes, launch_parts};
