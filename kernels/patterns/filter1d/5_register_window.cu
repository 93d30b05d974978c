// The tiled rungs load from shared memory once per multiplication, and an SM multiplies four times as fast as
// it loads. Here a thread owns 12 neighbouring outputs, and slides a window of 16 inputs along in registers.
// A group of four taps then costs two loads for 48 multiplications.
//
// A long filter goes by in pieces. If the outputs are too few to fill the GPU, several warps take the same
// ones, and each does a slice of every piece.
#include "device/ptx/load_if.cuh"
#include "device/reduce.cuh"
#include "window.cuh"

constexpr int QUADS = SHORTEST_TILE / (WARP * QUAD), WINDOW = QUADS + 1, MOST_WARPS = 4, BLOCKS_PER_SM = 8;
constexpr int PIECE = 512; // groups of taps in shared memory at once
static_assert(QUADS % 2 == 1, "lanes an odd number of quads apart read from different banks");

// A group with empty slots.
DEVICE void add_group(quad (&sums)[QUADS], const quad *inputs, quad weights, slots s) {
    quad window[WINDOW];
#pragma unroll
    for (int q = 0; q < WINDOW; q++) window[q] = inputs[q];
#pragma unroll
    for (int slot = 0; slot < QUAD; slot++) {
        if (!holds_tap(s, slot)) continue;
#pragma unroll
        for (int q = 0; q < QUADS; q++) add_tap(sums[q], weights.at[slot], slot, window[q], window[q + 1]);
    }
}

// Registers cannot be indexed at run time. So the window is a ring, and the loop is unrolled by one turn of
// it.
DEVICE void slide(quad (&sums)[QUADS], quad (&ring)[WINDOW], int turn, quad input, quad weights) {
    ring[(turn + QUADS) % WINDOW] = input;
#pragma unroll
    for (int slot = 0; slot < QUAD; slot++)
#pragma unroll
        for (int q = 0; q < QUADS; q++)
            add_tap(sums[q], weights.at[slot], slot, ring[(turn + q) % WINDOW],
                    ring[(turn + q + 1) % WINDOW]);
}

DEVICE void add_full_groups(quad (&sums)[QUADS], const quad *inputs, const quad *weights, int groups) {
    quad ring[WINDOW];
#pragma unroll
    for (int q = 0; q < QUADS; q++) ring[q] = inputs[q];
#pragma unroll 2
    for (; groups >= WINDOW; groups -= WINDOW, inputs += WINDOW, weights += WINDOW)
#pragma unroll
        for (int turn = 0; turn < WINDOW; turn++)
            slide(sums, ring, turn, inputs[turn + QUADS], weights[turn]);
#pragma unroll
    for (int turn = 0; turn < WINDOW - 1; turn++)
        if (turn < groups) slide(sums, ring, turn, inputs[turn + QUADS], weights[turn]);
}

DEVICE void add_groups(quad (&sums)[QUADS], const quad *inputs, const quad *weights, slots s, int first,
                       int end) {
    if (first < end && !fills_group(seen_from(s, first * QUAD))) {
        add_group(sums, inputs + first, weights[first], seen_from(s, first * QUAD));
        first++;
    }
    int full_end = min(end, s.end / QUAD);
    if (first < full_end) add_full_groups(sums, inputs + first, weights + first, full_end - first);
    if (first < end && full_end < end)
        add_group(sums, inputs + full_end, weights[full_end], seen_from(s, full_end * QUAD));
}

DEVICE bool block_finds_nan(const float *y, int count, int me, int threads) {
    bool found = false;
#pragma unroll
    for (int i = 0; i < QUADS * QUAD; i++)
        found |= isnan(load_if(me + i * threads < count, y + me + i * threads));
    return __syncthreads_or(found);
}

// The block is blockDim.x owners of outputs by blockDim.y slices of taps.
__global__ void __launch_bounds__(MOST_WARPS *WARP, blocks_that_fit(MOST_WARPS *WARP, BLOCKS_PER_SM))
    filter1d_register_window(const __grid_constant__ filtering f, unsigned tiles_per_signal, int piece,
                             bool only_nans) {
    extern __shared__ quad shared[];
    quad *weights = shared, *tile = shared + piece;
    int threads = blockDim.x * blockDim.y, me = threadIdx.y * blockDim.x + threadIdx.x;
    int tile_quads = blockDim.x * QUADS;
    int64_t signal = blockIdx.x / tiles_per_signal * f.across.length;
    int64_t column = (int64_t)(blockIdx.x % tiles_per_signal) * tile_quads * QUAD;
    slots all = slots_of(f.across);
    wait_for_earlier_kernels();
    int outputs = min((int64_t)tile_quads * QUAD, f.across.length - column);
    if (only_nans && !block_finds_nan(f.y + signal + column, outputs, me, threads)) return;

    quad sums[QUADS] = {};
    for (int slot = 0; slot < all.end; slot += PIECE * QUAD) {
        slots s = seen_from(all, slot);
        int groups = min((s.end + QUAD - 1) / QUAD, PIECE);
        fetch_run(tile, f, f.x + signal, column - f.across.before - s.first, tile_quads + groups, me,
                  threads);
        fetch_weights(weights, f.weights, s, groups, me, threads);
        block_finish_copies();
        int share = (groups + blockDim.y - 1) >> (__ffs(blockDim.y) - 1), first = threadIdx.y * share;
        add_groups(sums, tile + threadIdx.x * QUADS, weights, s, first, min(first + share, groups));
        __syncthreads();
    }

    // Through shared memory, which joins the slices and lets neighbouring lanes store neighbouring quads.
#pragma unroll
    for (int q = 0; q < QUADS; q++) tile[me * QUADS + q] = sums[q];
    __syncthreads();
#pragma unroll 1
    for (int q = me; q < tile_quads; q += threads) {
        quad total = tile[q];
#pragma unroll 1
        for (int slice = 1; slice < blockDim.y; slice++) {
            quad part = tile[slice * tile_quads + q];
#pragma unroll
            for (int i = 0; i < QUAD; i++) total.at[i] += part.at[i];
        }
        int64_t first = column + q * QUAD;
        store_quad(f.y + signal + first, f.across.length - first, total);
    }
}

// Slices give the SMs more and smaller blocks to share evenly, as long as each slice has work enough.
static int slices_of(const uw_job *job, const filtering &f) {
    constexpr int LEAST_TAPS = 128, ENOUGH_WARPS_PER_SM = 256;
    int64_t warps = tiles_of(f, 1, SHORTEST_TILE);
    return power_of_two_for(
        min((int64_t)f.across.taps / LEAST_TAPS, job->gpu.sms * ENOUGH_WARPS_PER_SM / warps), MOST_WARPS);
}

static void launch_tiles(const uw_job *job, bool only_nans) {
    filtering f = filtering_of(job);
    unsigned slices = slices_of(job, f);
    unsigned owners = WARP * power_of_two_for(ceil_div(f.across.length, SHORTEST_TILE), MOST_WARPS / slices);
    int piece = min((int)ceil_div(slots_of(f.across).end, QUAD), PIECE);
    int64_t tiles_per_signal = ceil_div(f.across.length, owners * QUADS * QUAD);
    size_t bytes = (2 * piece + owners * slices * QUADS) * sizeof(quad);
    launch(job, filter1d_register_window, {f.images * tiles_per_signal, {owners, slices}, bytes}, f,
           tiles_per_signal, piece, only_nans);
}

static void run(const uw_job *job) { launch_tiles(job, false); }
void uw_filter1d_replace_nans(const uw_job *job) { launch_tiles(job, true); }

RUNG(filter1d_register_window) = {
    .name = "register_window",
    .idea = "slide a window of inputs through registers",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .launch = ONLY_F32(run),
};
