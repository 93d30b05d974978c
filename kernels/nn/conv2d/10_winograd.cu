// In f32 the implicit GEMM keeps the CUDA cores nearly full, so only fewer products can help. Four
// neighbouring outputs of a 3x3 filter take 36. Winograd's transforms, which only add and halve, leave
// just 16. They are linear, so the sum over channels comes between them, as 16 matrix products.
//
// A block takes FILTERS filters and COLUMNS tiles. In each step a thread transforms one channel of one tile
// on its way to shared memory. The weights are transformed once, ahead, into the order that they are read in.
#include "device/chunk.cuh"
#include "device/ptx/cp_async.cuh"
#include "device/ptx/load_if.cuh"
#include "method.cuh"
#include "winograd.cuh"

constexpr int WEIGHTS_IN_ROW = PLACES * FILTERS, WEIGHTS_IN_STEP = BK * WEIGHTS_IN_ROW;
static_assert(THREADS == BK * WARP, "a warp copies one row of the weights");

// A block fills one step of one row of blocks. Filters and channels past the end are zeros.
__global__ void __launch_bounds__(FILTERS *BK)
    spread_weights(const __grid_constant__ convolution c, winograd_grid grid, float *spread) {
    int64_t number = blockIdx.x, channel = take_digit(number, grid.steps) * BK + threadIdx.y;
    int64_t filter = take_digit(number, grid.down) * FILTERS + threadIdx.x, group = number;
    bool exists = filter < c.weight.shape[FILTER] && channel < c.weight.shape[TAP_CHANNEL];
    wait_for_earlier_kernels();
    square<TAPS> taps;
#pragma unroll
    for (int r = 0; r < TAPS; r++)
        for (int s = 0; s < TAPS; s++)
            taps.rows[r].at[s] = load_if(exists, &element<float>(c.weight, group, filter, r, s, channel));
    put_in_a(spread + ((int64_t)blockIdx.x * BK + threadIdx.y) * WEIGHTS_IN_ROW, threadIdx.x,
             both_ways(spread_taps, taps));
}

// An output depends on its own window alone, but the transforms turn an infinity there into NaN.
DEVICE void sum_directly_if_not_finite(const convolution &c, tile at, int64_t group, int64_t filter) {
    float &y = element<float>(c.out, at.image, at.row, at.column, group, filter);
    if (isfinite(y)) return;
    float sum = bias_of<float>(c.bias, group, filter);
#pragma unroll 1
    for (int64_t channel = 0; channel < c.weight.shape[TAP_CHANNEL] && !isnan(sum); channel++)
#pragma unroll 1
        for (int tap = 0; tap < TAPS * TAPS; tap++)
            sum += under_tap<float>(c, at.image, at.row, at.column, group, tap / TAPS, tap % TAPS, channel) *
                   element<float>(c.weight, group, filter, tap / TAPS, tap % TAPS, channel);
    y = sum;
}

// A tile of four filters, from `first` on.
DEVICE void store_tiles(const convolution &c, tile at, int64_t group, int64_t first,
                        const square<SIDE> (&sums)[4]) {
    float *y = &element<float>(c.out, at.image, at.row, at.column, group, first);
    int filters = min(c.out.shape[CHANNEL] - first, (int64_t)4);
    unsigned inside = inside_of<TILE>(c.out, at.row, at.column);
    bool finite = true;
#pragma unroll
    for (int i = 0; i < 4 && i < filters; i++, y += c.out.strides[CHANNEL]) {
        square<TILE> outputs = both_ways(gather_outputs, sums[i]);
        float bias = bias_of<float>(c.bias, group, first + i);
#pragma unroll
        for (int n = 0; n < TILE * TILE; n++) {
            float output = outputs.rows[n / TILE].at[n % TILE] + bias;
            if (inside & 1 << n) y[n / TILE * c.out.strides[ROW] + n % TILE * c.out.strides[COLUMN]] = output;
            finite &= isfinite(output);
        }
    }
    if (finite) return;
#pragma unroll 1
    for (int n = 0; n < filters * TILE * TILE; n++)
        if (inside >> n % (TILE * TILE) & 1)
            sum_directly_if_not_finite(c, {at.image, at.row + n / TILE % TILE, at.column + n % TILE}, group,
                                       first + n / (TILE * TILE));
}

// Where a thread's loads for one block of the grid come from.
struct sources {
    const float *x, *weights;
    unsigned inside;
};

DEVICE sources sources_of(const convolution &c, const winograd_grid &grid, const tiling &tiles,
                          const float *spread, unsigned task, duty mine) {
    block_place block = place_of_block(grid, task);
    tile at = tile_of(tiles, block.column + mine.column);
    int top = at.row - c.down.padding, left = at.column - c.across.padding;
    bool exists = task < grid.blocks && block.column + mine.column < tiles.count;
    return {&element<float>(c.in, at.image, top, left, block.outer, mine.k),
            spread + (block.outer * grid.down + block.filter / FILTERS) * grid.steps * WEIGHTS_IN_STEP,
            exists ? inside_of<SIDE>(c.in, top, left) : 0};
}

// An SM holds only one block. So the block stays, and sends for its next task before it stores the last.
__global__ void __launch_bounds__(THREADS, 1)
    conv2d_winograd(const __grid_constant__ convolution c, const winograd_grid grid, const tiling tiles,
                    const float *spread, bool channels_are_close) {
    extern __shared__ winograd_memory shared[];
    duty mine = duty_of_thread(channels_are_close);
    unsigned warp = threadIdx.x / WARP, in_row = threadIdx.x % WARP * PER_CHUNK<float>;
    spread += warp * WEIGHTS_IN_ROW + in_row;
    sources from = sources_of(c, grid, tiles, spread, blockIdx.x, mine);
    square<SIDE> inputs;
    auto load = [&](int step) {
        inputs =
            load_square<SIDE>(c.in, from.x, step * BK + mine.k < (int)c.in.shape[CHANNEL] ? from.inside : 0);
        from.x += BK * c.in.strides[CHANNEL];
    };
    auto put = [&](auto &a, auto &b) {
#pragma unroll
        for (int i = 0; i < WEIGHTS_IN_ROW; i += WARP * PER_CHUNK<float>)
            copy_chunk_async(shared_address(&a[warp][in_row + i]), from.weights + i);
        copies_commit();
        from.weights += WEIGHTS_IN_STEP;
        put_in_b(b[mine.k], mine.column, both_ways(spread_inputs, inputs));
    };
    wait_for_earlier_kernels();

    load(0);
    for (unsigned task = blockIdx.x; task < grid.blocks; task += gridDim.x) {
        multiply_places(*shared, grid.steps, load, put, [] { copies_wait<0>(); });
        from = sources_of(c, grid, tiles, spread, task + gridDim.x, mine);
        load(0);
        block_place block = place_of_block(grid, task);
        tile at = tile_of(tiles, block.column + mine.column);
#pragma unroll 1
        for (int filter = 4 * mine.k; filter < FILTERS && block.column + mine.column < tiles.count;
             filter += 4 * BK) {
            square<SIDE> sums[4];
            load_sums(sums, *shared, filter, mine.column);
            store_tiles(c, at, block.outer, block.filter + filter, sums);
        }
        __syncthreads();
    }
}

static int64_t count_steps_of_weights(const convolution *c) {
    winograd_grid grid = uw_winograd_for_outputs(c);
    return c->out.shape[GROUP] * grid.down * grid.steps;
}

static size_t scratch_bytes(const uw_gpu *, const convolution *c) {
    return count_steps_of_weights(c) * WEIGHTS_IN_STEP * sizeof(float);
}

static void launch_both(const uw_job *job, const convolution *c) {
    winograd_grid grid = uw_winograd_for_outputs(c);
    float *spread = (float *)job->scratch;
    launch(job, spread_weights, {count_steps_of_weights(c), {FILTERS, BK}}, *c, grid, spread);
    launch(job, conv2d_winograd, {min(grid.blocks, (int64_t)job->gpu.sms), THREADS, WINOGRAD_SHARED_BYTES},
           *c, grid, tiling_of(c), spread, uw_channels_are_close(&c->in));
}

const method uw_by_winograd = {uw_objection_to_winograd, scratch_bytes, launch_both};

RUNG(conv2d_winograd) = {
    .name = "winograd",
    .idea = "16 products for four outputs of a 3x3 filter, in place of 36",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = WINOGRAD_SHARED_BYTES,
    .objection = objection_of<uw_by_winograd>,
    .scratch_bytes = scratch_bytes_of<uw_by_winograd>,
    .launch = ONLY_F32(run<uw_by_winograd>),
};
