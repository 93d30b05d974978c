// TMA still fetched each input from L2 once for every tap. Here a tile is a patch of
// pixels, 8 wide, which is loaded once with its halo. A tap is then only another starting address for wgmma.
//
// wgmma reads rows in groups of 8, evenly spaced. Each group is a line of the patch, and the patch is stored
// as [row][image][column], so that its 32 lines can come from several images and still be evenly spaced.
#include "hopper.cuh"
#include "method.cuh"

constexpr int BN = 256, WIDTH = 8, LINES = BN / WIDTH, MOST_IMAGES = BOX / WIDTH;
constexpr int HALO_PIXELS = 512, WEIGHT_BYTES = 64 * 1024;

// A ring's stage is its two sizes together, in rows of 128 bytes. The first also counts the consumers.
template <int BM> using weight_ring = ring<BM, 0, WEIGHT_BYTES / STAGE_BYTES<BM, 0>>;
template <int BM> using halo_ring = ring<BM, HALO_PIXELS - BM, 2>;
constexpr int RING_BYTES = WEIGHT_BYTES + halo_ring<BOX>::BYTES;
constexpr int SHARED_BYTES = RING_BYTES + 2 * OUTBOX_BYTES + BARRIER_BYTES;
static_assert(SHARED_BYTES == CONV2D_TMA_SHARED_BYTES);

struct patch {
    int images, height, halo_height, halo_width;
    int across, down; // how many cover an image
    int64_t count;
};

struct tensor_maps {
    CUtensorMap weight, in, out;
};

template <typename T, int BM>
__global__ void __launch_bounds__(THREADS<BM>, 1)
    conv2d_halo(const __grid_constant__ tensor_maps maps, const __grid_constant__ geometry g,
                const __grid_constant__ patch p, const __grid_constant__ uw_tensor bias) {
    uint32_t memory = dynamic_shared_memory(), outboxes = memory + RING_BYTES;
    weight_ring<BM> weights = {memory, outboxes + 2 * OUTBOX_BYTES};
    halo_ring<BM> halos = {memory + WEIGHT_BYTES, weights.barriers + weights.BARRIER_BYTES};
    int warp = uniform_warp_number(), warpgroup = warp / 4, line_bytes = p.halo_width * UW_BOX_BYTES;
    // A tile is named by its first output: {filter, column, image, row}.
    auto for_each_tile = [&](auto work) {
        unsigned banks = (g.filters + BM - 1) / BM;
        for (unsigned number = blockIdx.x; number < banks * (unsigned)p.count; number += gridDim.x) {
            unsigned of_patch = number / banks, line = of_patch / p.across;
            work(make_int4(number % banks * BM, of_patch % p.across * WIDTH, line / p.down * p.images,
                           line % p.down * p.height));
        }
    };
    if (threadIdx.x < 3) tma_prefetch_map(&maps.weight + threadIdx.x);
    open_ring(weights);
    open_ring(halos);
    wait_for_earlier_kernels();

    if (warpgroup == BM / BOX) {
        if (threadIdx.x % WARP != 0) return;
        if (warp % 4 == 0)
            for_each_tile([&](int4 tile) {
                produce_taps(weights, g, [&](uint32_t stage, uint32_t barrier, int channel, int r, int s) {
                    tma_load(stage, &maps.weight, {channel, s, r, tile.x}, barrier);
                });
            });
        if (warp % 4 == 1)
            for_each_tile([&](int4 tile) {
                for (int channel = 0; channel < g.channels; channel += BOX, advance(halos)) {
                    wait_until_empty(halos);
                    mbarrier_arrive_expecting(full(halos), p.halo_height * p.images * line_bytes);
                    tma_load(memory_of(halos), &maps.in,
                             {channel, tile.y - g.across.padding, tile.z, tile.w - g.down.padding},
                             full(halos));
                }
            });
    } else {
        outbox out = {outboxes + warpgroup * OUTBOX_BYTES};
        halo_ring<BM> finished = halos;
        int r = 0, s = 0;
        // The products of a halo's last tap are known to be done two steps later.
        int steps_to_release = 0;
        auto next_tap = [&] {
            if (--steps_to_release == 0) release(finished);
            if (r == 0 && s == 0) mbarrier_wait(full(halos), halos.lap);
            uint32_t start = memory_of(halos) + r * g.down.dilation * p.images * line_bytes +
                             s * g.across.dilation * UW_BOX_BYTES;
            if (++s == g.across.taps) s = 0, r++;
            if (r == g.down.taps) r = 0, finished = halos, steps_to_release = 2, advance(halos);
            return wgmma_descriptor(start, BOX_BYTES, line_bytes);
        };
        for_each_tile([&](int4 tile) {
            tile.x += warpgroup * BOX;
            float2 added = biases_of_lane<T>(bias, tile.x);
            float sums[BN / 8][4];
            consume_stages(weights, boxed_depth(g), sums, [&](uint32_t stage) {
                multiply_boxes<T, true, true>(
                    sums, wgmma_descriptor(stage + warpgroup * BOX_BYTES, BOX_BYTES), next_tap());
            });
            send_boxes<T>(out, warpgroup, sums, added, [&](uint32_t box, int number) {
                if (threadIdx.x % WARPGROUP != 0) return;
                tma_store(&maps.out, {tile.x, tile.y, tile.z, tile.w + number * p.height / (BN / BOX)}, box);
                tma_store_commit();
            });
        });
        tma_store_wait<0>(); // the shared memory must outlive the copies
    }
}

// The shape that covers the outputs in the fewest patches. The count is 0 if no halo fits.
static patch best_patch(const geometry &g) {
    patch best = {};
    for (int images = 1; images <= MOST_IMAGES; images *= 2) {
        patch p = {images, LINES / images};
        p.halo_height = p.height + (g.down.taps - 1) * g.down.dilation;
        p.halo_width = WIDTH + (g.across.taps - 1) * g.across.dilation;
        p.across = ceil_div(g.across.outputs, WIDTH);
        p.down = ceil_div(g.down.outputs, p.height);
        p.count = ceil_div(g.images, images) * p.across * p.down;
        if (p.halo_height * images * p.halo_width <= HALO_PIXELS && (!best.count || p.count < best.count))
            best = p;
    }
    return best;
}

static CUtensorMap map_of_lines(const uw_job *job, const uw_tensor &images, int rows, int count,
                                int columns) {
    uw_tensor lines = without_groups(images, GROUP);
    for (int axis = IMAGE; axis <= ROW; axis++) {
        lines.shape[axis] = images.shape[ROW - axis];
        lines.strides[axis] = images.strides[ROW - axis];
    }
    int box[] = {rows, count, columns};
    return uw_box_map(job, &lines, box);
}

template <int BM> static void run_with_tile(const uw_job *job, const convolution *c) {
    geometry g = geometry_of(c);
    patch p = best_patch(g);
    tensor_maps maps = {weight_map(job, c, BM),
                        map_of_lines(job, c->in, p.halo_height, p.images, p.halo_width),
                        map_of_lines(job, c->out, p.height / (BN / BOX), p.images, WIDTH)};
    int64_t blocks = min(p.count * ceil_div(g.filters, BM), (int64_t)job->gpu.sms);
    launch(job, FOR_HALF(job, conv2d_halo, BM), {blocks, THREADS<BM>, SHARED_BYTES}, maps, g, p, c->bias);
}

static void launch_halo(const uw_job *job, const convolution *c) {
    (ceil_div(c->out.shape[CHANNEL], BOX) % 2 ? run_with_tile<64> : run_with_tile<128>)(job, c);
}

static const char *objection(const convolution *c) {
    if (const char *why = uw_by_tma.objection(c)) return why;
    if (c->down.stride > 1 || c->across.stride > 1 || taps_of(c) == 1)
        return "it needs several taps and a stride of 1";
    if (!rows_are_whole_chunks(&c->out)) return "TMA writes whole chunks of channels";
    return best_patch(geometry_of(c)).count ? nullptr : "the halo would not fit in shared memory";
}

// The reuse pays for only a little waste: patches may hang over the edges by an eighth.
bool uw_suits_halo(const uw_gpu *gpu, const convolution *c) {
    if (objection(c)) return false;
    geometry g = geometry_of(c);
    int64_t count = best_patch(g).count;
    return 8 * count * BN <= 9 * (int64_t)g.pixels && 2 * count * ceil_div(g.filters, 128) > gpu->sms;
}

const method uw_by_halo = {objection, uw_weight_copy_bytes, launch_halo};

RUNG(conv2d_halo) = {
    .name = "halo",
    .idea = "all the taps read one patch in shared memory",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_ROWS | UW_ALIGNED, UW_ROWS | UW_ALIGNED},
    .objection = objection_of<uw_by_halo>,
    .scratch_bytes = scratch_bytes_of<uw_by_halo>,
    .launch = {nullptr, nullptr, run<uw_by_halo>, run<uw_by_halo>},
};
