// What the Hopper kernels share. Filters are the product's rows, so that 128 of them are enough for the
// widest wgmma, which has 256 pixels as its columns. One step of K is one tap of 64 channels.
#pragma once

#include "device/chunk.cuh"
#include "device/gemm/ring.cuh"
#include "device/ptx/mma.cuh"
#include "device/ptx/tma_images.cuh"
#include "elements.cuh"

// A warpgroup for each 64 filters, and warps that only talk to TMA.
template <int BM> constexpr int THREADS = (BM / BOX + 1) * WARPGROUP;
constexpr int BARRIER_BYTES = 256;

// A convolution with one group, in 32 bits.
struct window_axis {
    int outputs, taps, stride, padding, dilation;
};

struct geometry {
    window_axis down, across;
    int images, pixels, channels, filters;
};

static inline geometry geometry_of(const convolution *c) {
    auto axis_of = [&](slide s, int pixels, int taps) {
        return window_axis{(int)c->out.shape[pixels], (int)c->weight.shape[taps], (int)s.stride,
                           (int)s.padding, (int)s.dilation};
    };
    return {axis_of(c->down, ROW, TAP_ROW), axis_of(c->across, COLUMN, TAP_COLUMN),
            (int)c->out.shape[IMAGE],       (int)pixels_of(&c->out),
            (int)c->in.shape[CHANNEL],      (int)c->out.shape[CHANNEL]};
}

// The product's K, with the channels rounded up to whole boxes.
static inline __host__ __device__ int boxed_depth(const geometry &g) {
    return (g.channels + BOX - 1) / BOX * BOX * g.down.taps * g.across.taps;
}

// A pixel of the output, as TMA's coordinates: {channel, column, row, image}.
DEVICE int4 coordinates_of(const geometry &g, unsigned pixel) {
    unsigned line = pixel / g.across.outputs;
    return make_int4(0, pixel % g.across.outputs, line % g.down.outputs, line / g.down.outputs);
}

// The same for the corner of this pixel's window.
DEVICE int4 corner_of(const geometry &g, unsigned pixel) {
    int4 at = coordinates_of(g, pixel);
    return {0, at.y * g.across.stride - g.across.padding, at.z * g.down.stride - g.down.padding, at.w};
}

static inline uw_tensor without_groups(const uw_tensor &t, int group_axis) {
    uw_tensor rest = {t.data, t.dtype, t.rank - 1};
    for (int i = 0; i < rest.rank; i++) {
        rest.shape[i] = t.shape[i + (i >= group_axis)];
        rest.strides[i] = t.strides[i + (i >= group_axis)];
    }
    return rest;
}

static inline uw_corners corners_of(slide s, int64_t outputs) { return {-s.padding, outputs, s.stride}; }

static inline CUtensorMap patch_map(const uw_job *job, const convolution *c, int pixels) {
    uw_tensor images = without_groups(c->in, GROUP);
    return uw_patch_map(job, &images, corners_of(c->down, c->out.shape[ROW]),
                        corners_of(c->across, c->out.shape[COLUMN]), pixels);
}

static inline CUtensorMap weight_map(const uw_job *job, const convolution *c, int filters) {
    uw_tensor weight = without_groups(uw_with_weight_in_rows(job, c).weight, BANK);
    int box[] = {filters, 1, 1};
    return uw_box_map(job, &weight, box);
}

// Calls `request(stage, barrier, channel, r, s)` for each step of a tile, as stages come free.
template <int BM, int BN, int STAGES, typename Request>
DEVICE void produce_taps(ring<BM, BN, STAGES> &stages, const geometry &g, Request request) {
    for (int channel = 0; channel < g.channels; channel += BOX)
        for (int r = 0; r < g.down.taps; r++)
#pragma unroll 1
            for (int s = 0; s < g.across.taps; s++, advance(stages)) {
                wait_until_empty(stages);
                mbarrier_arrive_expecting(full(stages), STAGE_BYTES<BM, BN>);
                request(memory_of(stages), full(stages), channel, r, s);
            }
}

// A lane's sums belong to two filters, 8 apart.
template <typename T> DEVICE float2 biases_of_lane(const uw_tensor &bias, int first_of_warpgroup) {
    int filter = first_of_warpgroup + threadIdx.x / WARP % 4 * 16 + threadIdx.x % WARP / 4;
    auto load = [&](int of) { return of < bias.shape[FILTER] ? bias_of<T>(bias, 0, of) : 0; };
    return {load(filter), load(filter + 8)};
}

// A warpgroup's outputs leave through two boxes in turn, each of 64 pixels by its 64 filters.
constexpr int OUTBOX_BYTES = 2 * BOX_BYTES;

struct outbox {
    uint32_t memory;
    unsigned sent = 0;
};

// Turns the sums round, so that channels are last. All threads call `send(box, number)` once a box is full.
template <typename T, int TILES, typename Send>
DEVICE void send_boxes(outbox &out, int warpgroup, float (&sums)[TILES][4], float2 bias, Send send) {
    unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP % 4;
    unsigned mine = swizzled_offset(lane / 16 * 8 + lane % 8, 2 * warp + lane / 8 % 2);
    auto pair = [&](int tile, int half) {
        float added = half ? bias.y : bias.x;
        return pack_pair<T>(sums[tile][2 * half] + added, sums[tile][2 * half + 1] + added);
    };
#pragma unroll
    for (int number = 0; number < TILES / 8; number++) {
        uint32_t box = out.memory + out.sent++ % 2 * BOX_BYTES;
#pragma unroll
        for (int i = 0, tile = 8 * number; i < 4; i++, tile += 2)
            store_fragments_transposed(box + mine + i * 16 * UW_BOX_BYTES,
                                       {pair(tile, 0), pair(tile, 1), pair(tile + 1, 0), pair(tile + 1, 1)});
        fence_before_async_reads();
        tma_store_wait<0>(); // so that after the barrier the other box is free too
        warpgroup_sync(warpgroup);
        send(box, number);
    }
}
