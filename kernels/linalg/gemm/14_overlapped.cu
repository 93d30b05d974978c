// The tensor cores still stood idle while a tile's outputs went to the outbox. Now a warp only rounds them,
// keeps them in spare registers, and sends them in pieces during the next tile's first steps. That also hides
// the slower stores to rows that TMA cannot take. The plan picks the tile, and the shape of the cluster.
#include "ping_pong.cuh"
#include "top.cuh"

constexpr int LARGEST_CLUSTER = 8, BAND_ROWS = 2048, BARRIER_BYTES = 256;

// Only the producers work out where a tile lies. One leaves a note for the consumers, who are less than this
// many tiles behind.
constexpr int NOTES = 32;

template <int BM> constexpr int THREADS = (BM / BOX + 1) * WARPGROUP;
template <int BM> constexpr int OUTBOX_BYTES = BM / 16 * OUTBOX_BYTES_PER_WARP;
template <int BM, int BN, int STAGES> using Ring = ring<BM, in_whole_boxes(BN), STAGES, LARGEST_CLUSTER>;
template <int BM, int BN, int STAGES>
constexpr int SHARED_BYTES = Ring<BM, BN, STAGES>::BYTES + OUTBOX_BYTES<BM> + BARRIER_BYTES +
                             NOTES * sizeof(place);

// A cluster takes a patch of tiles. Its blocks share a with those beside them, and b with those above and
// below. If K is cut into parts, a cluster takes one part of one patch.
struct patching {
    unsigned high, wide; // in tiles
    unsigned down, across, band, count;
    unsigned first_column; // a bit for each of its blocks
    unsigned stride;       // from one of a cluster's patches to its next
};

template <int BM, int BN>
DEVICE place place_in_patch(patching patches, const batch_axes &batch, unsigned number, duties own) {
    unsigned in_member = patches.down * patches.across, member = batch.members > 1 ? number / in_member : 0;
    origin patch = tile_in_bands(patches.down, patches.across, number - member * in_member, patches.high * BM,
                                 patches.wide * BN, patches.band);
    return place_of({patch.row + own.b.share * BM, patch.column + own.a.share * BN}, batch, member);
}

// A patch's sides are 1, 2 or 4. Every division before the first load delays a small product, so this shifts.
DEVICE unsigned over_side(unsigned number, unsigned side) { return number >> side / 2; }

// Ranks run along a patch's rows.
DEVICE duties duties_in(patching patches) {
    unsigned rank = rank_in_cluster(), row = over_side(rank, patches.wide),
             column = rank & (patches.wide - 1);
    unsigned first_row = (1 << patches.wide) - 1;
    return {{(int)column, first_row << (rank - column)}, {(int)row, patches.first_column << column}};
}

// Multiplies a tile while the one before leaves. Two busy warpgroups send in alternate steps, so that one of
// them always feeds the tensor cores.
template <int BM, int BN, int STAGES, typename T, int TILES>
DEVICE void consume_and_send(ring<BM, BN, STAGES, LARGEST_CLUSTER> &stages, const gemm<T> &g,
                             float (&sums)[TILES][4], int depth, parcel<TILES> &waiting, outbox &mine,
                             const destination &to) {
    unsigned warpgroup = uniform_warp_number() / 4, beat = warpgroup;
    auto multiply = [&](uint32_t stage) {
        with_directions(g, [&](auto both) { multiply_stage<T, BM>(both, sums, stage, warpgroup); });
    };
    consume_stages(stages, depth, sums, multiply, [&] {
        if (waiting.pieces_left > 0 && !(BN > 128 && beat++ % 2)) send_piece(waiting, mine, g, to);
    });
    send_the_rest(waiting, mine, g, to);
}

// A small tile is mostly its block's only one, so nothing hides its ending. The lanes store it themselves,
// which spares the block a wait for TMA.
template <int FIRST = 0, typename T, int TILES>
DEVICE void send_at_once(parcel<TILES> &p, outbox &mine, const gemm<T> &g, const destination &to) {
    constexpr int WIDTH = TILES - FIRST < 8 ? TILES - FIRST : 8;
    if (FIRST == 0 && !to.is_mapped) {
#pragma unroll 1
        for (int piece = 0; piece < PIECES_OF_ROWS; piece++) send_rows(p, piece, mine.memory, g);
        return;
    }
    uint32_t slot = mine.memory + FIRST / 8 % OUTBOX_SLOTS * SLOT_BYTES;
    __syncwarp();
#pragma unroll
    for (int tile = FIRST; tile < FIRST + WIDTH; tile += 2)
        fill_slot(slot, tile - FIRST,
                  {p.pairs[tile][0], p.pairs[tile][1], p.pairs[tile + 1][0], p.pairs[tile + 1][1]});
    __syncwarp();
    store_narrow_box<WIDTH>(g, {p.band.row, p.band.column + 8 * FIRST, p.band.inner, p.band.outer}, slot);
    if constexpr (FIRST + 8 < TILES) send_at_once<FIRST + 8>(p, mine, g, to);
}

template <typename T, int BM, int BN, int STAGES, bool TAKES_TURNS = false>
__global__ void __launch_bounds__(THREADS<BM>, 1)
    gemm_overlapped(const __grid_constant__ gemm<T> g, const __grid_constant__ feeds from,
                    const __grid_constant__ destination to, patching patches, split by) {
    constexpr int CONSUMERS = BM / BOX;
    constexpr bool IS_LARGE = (BM > BOX && BN > 128) || TAKES_TURNS;
    constexpr bool IS_SMALL = BM == BOX || BN == BOX;
    static_assert(STAGES + PRODUCER_WARPS + CONSUMERS < NOTES);
    uint32_t memory = dynamic_shared_memory(), outboxes = memory + Ring<BM, BN, STAGES>::BYTES;
    Ring<BM, BN, STAGES> stages = {memory, outboxes + OUTBOX_BYTES<BM>};
    stages.blocks = patches.high * patches.wide;
    place *notes = (place *)__cvta_shared_to_generic(stages.barriers + BARRIER_BYTES);
    unsigned warp = uniform_warp_number(),
             number = over_side(over_side(blockIdx.x, patches.high), patches.wide), part = 0, turn = 0;
    span k = {0, (int)g.k};
    if (by.parts > 1) {
        part = number / patches.stride, number %= patches.stride;
        k = slice_of_k(g.k, part, by.parts);
    }
    auto is_another_tile = [&] { return turn++, (number += patches.stride) < patches.count; };

    place tile;
    duties own;
    unsigned until_mine = warp % PRODUCER_WARPS;
    if (warp / 4 == CONSUMERS && threadIdx.x % WARP == 0) {
        own = duties_in(patches);
        tile = place_in_patch<BM, BN>(patches, g.batch, number, own);
        prefetch_step(from.a, tile, tile.row, own.a.share,
                      over_side((unsigned)tile.column / BN, patches.wide), k.first, k.end);
        prefetch_step(from.b, tile, tile.column, own.b.share,
                      over_side((unsigned)tile.row / BM, patches.high), k.first, k.end);
    }
    if (!IS_SMALL && threadIdx.x == WARP && to.is_mapped) tma_prefetch_map(&to.map);
    open_ring(stages);
    wait_for_earlier_kernels();

    if (warp / 4 == CONSUMERS) {
        if constexpr (IS_LARGE) shrink_registers_to<PRODUCER_REGISTERS>();
        if (threadIdx.x % WARP != 0) return;
        for (;; tile = place_in_patch<BM, BN>(patches, g.batch, number, own)) {
            if (until_mine % PRODUCER_WARPS == 0) notes[turn % NOTES] = tile;
            produce_steps(stages, until_mine, from, tile, k.first, k.end, own);
            if (!is_another_tile()) break;
        }
        drain(stages);
    } else if constexpr (TAKES_TURNS) {
        grow_registers_to<CONSUMER_REGISTERS>();
        take_turns(stages, {outboxes + warp * OUTBOX_BYTES_PER_WARP}, g, to,
                   (patches.count - number + patches.stride - 1) / patches.stride,
                   [&](unsigned turn) { return notes[turn % NOTES]; });
    } else {
        if constexpr (IS_LARGE) grow_registers_to<CONSUMER_REGISTERS>();
        outbox mine = {outboxes + warp * OUTBOX_BYTES_PER_WARP};
        parcel<BN / 8> waiting;
        do {
            float sums[BN / 8][4];
            if constexpr (IS_SMALL)
                consume_tile(stages, g, warp / 4, sums, k.end - k.first);
            else
                consume_and_send(stages, g, sums, k.end - k.first, waiting, mine, to);
            place band = notes[turn % NOTES];
            band.row += warp * 16;
            if (by.parts > 1) {
                store_totals(g, by, part, band, sums);
                return;
            }
            scale_and_add_c(member_at(g, band.outer, band.inner), {band.row, band.column}, sums);
            if (g.activation) activate_tiles<T>(g.activation, sums);
            wrap<T>(waiting, band, sums, to);
            if constexpr (IS_SMALL) send_at_once(waiting, mine, g, to);
        } while (is_another_tile());
        if constexpr (!IS_SMALL) {
            send_the_rest(waiting, mine, g, to);
            tma_store_wait<0>(); // the shared memory must outlive the copies
        }
    }
}

template <typename T, int BM, int BN, int STAGES>
static void run_with_tile(const uw_job *job, gemm_plan plan) {
    gemm<T> g = gemm_of<T>(job);
    patching patches = {(unsigned)plan.high, (unsigned)plan.wide};
    for (int row = 0; row < plan.high; row++) patches.first_column |= 1 << row * plan.wide;
    patches.down = ceil_div(g.m, plan.high * BM);
    patches.across = ceil_div(g.n, plan.wide * BN);
    patches.band = BAND_ROWS / (plan.high * BM);
    patches.count = count_blocks(g, plan.high * BM, plan.wide * BN);
    auto kernel = gemm_overlapped<T, BM, BN, STAGES>;
    uw_grid grid = {0, THREADS<BM>, SHARED_BYTES<BM, BN, STAGES>, LARGEST_CLUSTER};
    int sms = job->gpu.sms; // pairs can use them all, but larger clusters leave some over
    if (plan.high * plan.wide > 2)
        sms = LARGEST_CLUSTER * max(uw_resident_clusters(job, (const void *)kernel, grid), 1);
    grid.cluster = plan.high * plan.wide;
    int clusters = max(sms / grid.cluster, 1);
    patches.stride = plan.parts > 1 ? patches.count : in_even_waves(patches.count, clusters);
    grid.blocks = grid.cluster * patches.stride * plan.parts;
    if constexpr (BM == PING_PONG_SIDE && BN == PING_PONG_SIDE)
        if (g.activation && patches.count > patches.stride) kernel = gemm_overlapped<T, BM, BN, STAGES, true>;
    launch(job, kernel, grid, g, feeds_of(job, g, BM, BN, plan.high, plan.wide),
           destination_of(job, job->tensors[D]), patches, {1, (unsigned)plan.parts, (float4 *)job->scratch});
    if (plan.parts > 1) uw_gemm_add_parts(job, plan.parts);
}

template <typename T> static void run(const uw_job *job) {
#define LAUNCHER(...) run_with_tile<T, __VA_ARGS__>,
    void (*launchers[])(const uw_job *, gemm_plan) = {OVERLAPPED_TILES(LAUNCHER)};
    gemm_plan plan = uw_gemm_plan(job, OVERLAPPED);
    launchers[plan.tile](job, plan);
}

RUNG(gemm_overlapped) = {
    .name = "overlapped",
    .idea = "a tile's outputs leave while the next is multiplied",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES<128, 256, 4>,
    .layouts = {UW_ROWS, ALIGNED_MATRIX, ALIGNED_MATRIX},
    .objection = cannot_be_mapped,
    .scratch_bytes = scratch_for_parts<OVERLAPPED>,
    .launch = EACH_HALF(run),
};
