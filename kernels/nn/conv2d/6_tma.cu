// On Hopper no thread needs to gather at all. In its "im2col" mode, TMA fetches one tap of many consecutive
// windows at a single request, and fills in the padding. So this is the GEMM's persistent kernel, with its
// ring and its consumers, and another producer.
#include "hopper.cuh"
#include "method.cuh"

constexpr int RING_BYTES = 192 * 1024, SHARED_BYTES = RING_BYTES + 2 * OUTBOX_BYTES + BARRIER_BYTES;
static_assert(SHARED_BYTES == CONV2D_TMA_SHARED_BYTES);

struct tensor_maps {
    CUtensorMap weight, patches, out;
};

// For pixels that end in part of a chunk, which TMA would overrun.
template <typename T>
DEVICE void store_box(const convolution &c, const geometry &g, uint32_t box, int2 first) {
#pragma unroll 1
    for (unsigned i = threadIdx.x % WARPGROUP; i < BOX * 8; i += WARPGROUP) {
        if (first.y + i / 8 >= g.pixels) break;
        int4 at = coordinates_of(g, first.y + i / 8);
        T *row = &element<T>(c.out, at.w, at.z, at.y, 0, 0);
        store_within(row, first.x + i % 8 * 8, g.filters,
                     *(const chunk *)__cvta_shared_to_generic(box + swizzled_offset(i / 8, i % 8)));
    }
}

template <typename T, int BM, int BN>
__global__ void __launch_bounds__(THREADS<BM>, 1)
    conv2d_tma(const __grid_constant__ tensor_maps maps, const __grid_constant__ geometry g,
               const __grid_constant__ convolution c, bool out_is_mapped) {
    uint32_t memory = dynamic_shared_memory(), outboxes = memory + RING_BYTES;
    ring<BM, BN, RING_BYTES / STAGE_BYTES<BM, BN>> stages = {memory, outboxes + 2 * OUTBOX_BYTES};
    int warpgroup = uniform_warp_number() / 4;
    auto for_each_tile = [&](auto work) {
        unsigned down = (g.filters + BM - 1) / BM, tiles = down * ((g.pixels + BN - 1) / BN);
        for (unsigned number = blockIdx.x; number < tiles; number += gridDim.x)
            work(int(number % down * BM), int(number / down * BN));
    };
    bool is_producer = threadIdx.x == BM / BOX * WARPGROUP;
    if (is_producer) {
        tma_prefetch_map(&maps.weight);
        tma_prefetch_map(&maps.patches);
    }
    open_ring(stages);
    wait_for_earlier_kernels();

    if (warpgroup == BM / BOX) {
        if (!is_producer) return;
        for_each_tile([&](int filter, int pixel) {
            int4 corner = corner_of(g, pixel);
            produce_taps(stages, g, [&](uint32_t stage, uint32_t barrier, int channel, int r, int s) {
                corner.x = channel;
                tma_load(stage, &maps.weight, {channel, s, r, filter}, barrier);
                tma_load_patches(stage + BM * UW_BOX_BYTES, &maps.patches, corner, s * g.across.dilation,
                                 r * g.down.dilation, barrier);
            });
        });
    } else {
        outbox out = {outboxes + warpgroup * OUTBOX_BYTES};
        for_each_tile([&](int filter, int pixel) {
            filter += warpgroup * BOX;
            float2 bias = biases_of_lane<T>(c.bias, filter);
            int my_box = threadIdx.x % WARPGROUP; // the first few threads each send one
            int4 target = coordinates_of(g, pixel + my_box * BOX);
            target.x = filter;
            float sums[BN / 8][4];
            consume_stages(stages, boxed_depth(g), sums, [&](uint32_t stage) {
                multiply_stage<T, BM>(directions<true, true>(), sums, stage, warpgroup);
            });
            send_boxes<T>(out, warpgroup, sums, bias, [&](uint32_t box, int number) {
                if (!out_is_mapped) return store_box<T>(c, g, box, {filter, pixel + number * BOX});
                if (number != my_box) return;
                tma_store_pixels(&maps.out, target, box);
                tma_store_commit();
            });
        });
        tma_store_wait<0>(); // the shared memory must outlive the copies
    }
}

static int64_t count_tiles(const geometry &g, int bm, int bn) {
    return ceil_div(g.filters, bm) * ceil_div(g.pixels, bn);
}

template <int BM, int BN> static void run_with_tile(const uw_job *job, const convolution *c) {
    geometry g = geometry_of(c);
    uw_tensor out = without_groups(c->out, GROUP);
    bool mapped = rows_are_whole_chunks(&out);
    tensor_maps maps = {weight_map(job, c, BM), patch_map(job, c, BN)};
    if (mapped) maps.out = uw_patch_map(job, &out, {0, g.down.outputs, 1}, {0, g.across.outputs, 1}, BOX);
    launch(job, FOR_HALF(job, conv2d_tma, BM, BN),
           {min(count_tiles(g, BM, BN), (int64_t)job->gpu.sms), THREADS<BM>, SHARED_BYTES}, maps, g, *c,
           mapped);
}

// Even the largest tile is limited by what it loads, so that is its cost.
static void launch_tma(const uw_job *job, const convolution *c) {
    auto cost = [&](int bm, int bn) {
        return ceil_div(count_tiles(geometry_of(c), bm, bn), job->gpu.sms) * (bm + bn);
    };
    int64_t least = min(min(cost(128, 256), cost(128, 128)), min(cost(64, 256), cost(64, 64)));
    (cost(128, 256) == least   ? run_with_tile<128, 256>
     : cost(128, 128) == least ? run_with_tile<128, 128>
     : cost(64, 256) == least  ? run_with_tile<64, 256>
                               : run_with_tile<64, 64>)(job, c);
}

static const char *objection(const convolution *c) {
    constexpr int64_t MOST = 1 << 30;
    auto fits = [&](slide s, int pixels, int taps) {
        return uw_patch_map_fits(corners_of(s, c->out.shape[pixels]), c->in.shape[pixels],
                                 (c->weight.shape[taps] - 1) * s.dilation);
    };
    if (c->out.shape[GROUP] > 1) return "a box of channels would cross from group to group";
    if (uw_count(&c->in) == 0 || uw_count(&c->out) == 0) return "a tensor map cannot be empty";
    if (pixels_of(&c->in) > MOST || pixels_of(&c->out) > MOST || c->out.shape[CHANNEL] > MOST ||
        depth_of(c) > MOST / BOX)
        return "TMA coordinates have 32 bits";
    if (!fits(c->down, ROW, TAP_ROW) || !fits(c->across, COLUMN, TAP_COLUMN))
        return "the window, its stride or its padding is too large for TMA";
    return nullptr;
}

const method uw_by_tma = {objection, uw_weight_copy_bytes, launch_tma};

RUNG(conv2d_tma) = {
    .name = "tma",
    .idea = "TMA unrolls the windows, for the GEMM's wgmma pipeline",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_ROWS | UW_ALIGNED, UW_ROWS | UW_ALIGNED},
    .objection = objection_of<uw_by_tma>,
    .scratch_bytes = scratch_bytes_of<uw_by_tma>,
    .launch = {nullptr, nullptr, run<uw_by_tma>, run<uw_by_tma>},
};
