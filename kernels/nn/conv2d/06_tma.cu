// On Hopper no thread needs to gather at all. In its "im2col" mode, TMA fetches one tap of many consecutive
// windows at a single request, and fills in the padding. So this is the GEMM's persistent kernel, with its
// ring and its consumers, and another producer.
#include "hopper.cuh"
#include "method.cuh"

constexpr int RING_BYTES = 192 * 1024, SHARED_BYTES = RING_BYTES + 2 * OUTBOX_BYTES + BARRIER_BYTES;
static_assert(SHARED_BYTES == CONV2D_TMA_SHARED_BYTES);

// One launch can take a few convolutions with the same filters, such as the phases of a gradient.
struct layer {
    CUtensorMap weight, patches, mapped_out;
    uw_tensor out;
    geometry g;
    bool out_is_mapped;
};

struct layers {
    layer at[CONV2D_MOST_AT_ONCE];
    int count;
};

// For pixels that end in part of a chunk, which TMA would overrun.
template <typename T>
DEVICE void store_box(const uw_tensor &out, const geometry &g, uint32_t box, int2 first) {
#pragma unroll 1
    for (unsigned i = threadIdx.x % WARPGROUP; i < BOX * 8; i += WARPGROUP) {
        if (first.y + i / 8 >= g.pixels) break;
        int4 at = coordinates_of(g, first.y + i / 8);
        T *row = &element<T>(out, at.w, at.z, at.y, 0, 0);
        store_within(row, first.x + i % 8 * 8, g.filters,
                     *(const chunk *)__cvta_shared_to_generic(box + swizzled_offset(i / 8, i % 8)));
    }
}

template <typename T, int BM, int BN>
__global__ void __launch_bounds__(THREADS<BM>, 1)
    conv2d_tma(const __grid_constant__ layers all, const __grid_constant__ uw_tensor bias) {
    uint32_t memory = dynamic_shared_memory(), outboxes = memory + RING_BYTES;
    ring<BM, BN, RING_BYTES / STAGE_BYTES<BM, BN>> stages = {memory, outboxes + 2 * OUTBOX_BYTES};
    int warpgroup = uniform_warp_number() / 4;
    auto for_each_tile = [&](auto work) {
        unsigned down = (all.at->g.filters + BM - 1) / BM, number = blockIdx.x;
        for (int i = 0; i < all.count; i++) {
            unsigned tiles = down * ((all.at[i].g.pixels + BN - 1) / BN);
            for (; number < tiles; number += gridDim.x)
                work(all.at[i], int(number % down * BM), int(number / down * BN));
            number -= tiles;
        }
    };
    bool is_producer = threadIdx.x == BM / BOX * WARPGROUP;
    if (is_producer) {
        tma_prefetch_map(&all.at->weight);
        tma_prefetch_map(&all.at->patches);
    }
    open_ring(stages);
    wait_for_earlier_kernels();

    if (warpgroup == BM / BOX) {
        if (!is_producer) return;
        for_each_tile([&](const layer &l, int filter, int pixel) {
            const geometry &g = l.g;
            int4 corner = corner_of(g, pixel);
            produce_taps(stages, g, [&](uint32_t stage, uint32_t barrier, int channel, int r, int s) {
                corner.x = channel;
                tma_load(stage, &l.weight, {channel, s, r, filter}, barrier);
                tma_load_patches(stage + BM * UW_BOX_BYTES, &l.patches, corner, s * g.across.dilation,
                                 r * g.down.dilation, barrier);
            });
        });
    } else {
        outbox out = {outboxes + warpgroup * OUTBOX_BYTES};
        for_each_tile([&](const layer &l, int filter, int pixel) {
            const geometry &g = l.g;
            filter += warpgroup * BOX;
            float2 added = biases_of_lane<T>(bias, filter);
            int my_box = threadIdx.x % WARPGROUP; // the first few threads each send one
            int4 target = coordinates_of(g, pixel + my_box * BOX);
            target.x = filter;
            float sums[BN / 8][4];
            consume_stages(stages, boxed_depth(g), sums, [&](uint32_t stage) {
                multiply_stage<T, BM>(directions<true, true>(), sums, stage, warpgroup);
            });
            send_boxes<T>(out, warpgroup, sums, added, [&](uint32_t box, int number) {
                if (!l.out_is_mapped) return store_box<T>(l.out, g, box, {filter, pixel + number * BOX});
                if (number != my_box) return;
                tma_store_pixels(&l.mapped_out, target, box);
                tma_store_commit();
            });
        });
        tma_store_wait<0>(); // the shared memory must outlive the copies
    }
}

static int64_t count_tiles(const convolution *c, int count, int bm, int bn) {
    int64_t tiles = 0;
    for (int i = 0; i < count; i++)
        tiles += ceil_div(c[i].out.shape[CHANNEL], bm) * ceil_div(pixels_of(&c[i].out), bn);
    return tiles;
}

static layer layer_of(const uw_job *job, const convolution *c, int bm, int bn) {
    layer l = {weight_map(job, c, bm), patch_map(job, c, bn),         {}, c->out,
               geometry_of(c),         rows_are_whole_chunks(&c->out)};
    uw_tensor out = without_groups(c->out, GROUP);
    if (l.out_is_mapped)
        l.mapped_out = uw_patch_map(job, &out, {0, l.g.down.outputs, 1}, {0, l.g.across.outputs, 1}, BOX);
    return l;
}

template <int BM, int BN> static void run_with_tile(const uw_job *job, const convolution *c, int count) {
    layers all = {.count = count};
    for (int i = 0; i < count; i++) all.at[i] = layer_of(job, &c[i], BM, BN);
    int64_t blocks = min(count_tiles(c, count, BM, BN), (int64_t)job->gpu.sms);
    launch(job, FOR_HALF(job, conv2d_tma, BM, BN), {blocks, THREADS<BM>, SHARED_BYTES}, all, c->bias);
}

// A tile is taken to cost what it loads.
void uw_convolve_by_tma(const uw_job *job, const convolution *c, int count) {
    auto cost = [&](int bm, int bn) {
        return ceil_div(count_tiles(c, count, bm, bn), job->gpu.sms) * (bm + bn);
    };
    int64_t least = min(min(cost(128, 256), cost(128, 128)), min(cost(64, 256), cost(64, 64)));
    (cost(128, 256) == least   ? run_with_tile<128, 256>
     : cost(128, 128) == least ? run_with_tile<128, 128>
     : cost(64, 256) == least  ? run_with_tile<64, 256>
                               : run_with_tile<64, 64>)(job, c, count);
}

static void launch_tma(const uw_job *job, const convolution *c) { uw_convolve_by_tma(job, c, 1); }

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
