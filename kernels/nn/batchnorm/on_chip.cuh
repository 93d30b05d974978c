// One kernel, in which a block keeps its tile while it waits for the summaries of the channel's other tiles.
// Blocks take their tiles in the order in which they start, so only the newest channel can be waiting for
// blocks that have not started, and all older ones will finish and make room for them.
#pragma once

#include "device/ptx/ordered.cuh"
#include "tile.cuh"

// The counters wrap back to zero for the next launch.
DEVICE unsigned next_ticket(unsigned *counter) {
    __shared__ unsigned ticket;
    if (threadIdx.x == 0) ticket = atomicInc(counter, gridDim.x - 1);
    __syncthreads();
    return ticket;
}

// Hundreds of blocks are polling, so neighbouring counters get different cache lines.
DEVICE unsigned *counter_apart(unsigned *counters, unsigned number) {
    constexpr unsigned PER_LINE = 32, LINES = UW_COUNTERS / PER_LINE;
    return &counters[number % LINES * PER_LINE + number / LINES];
}

// Each block counts once as it arrives and once as it leaves.
DEVICE void wait_for_channel(unsigned *counter, unsigned tiles) {
    __threadfence();
    atomicAdd(counter, 1);
    while (load_and_acquire(counter) < tiles) __nanosleep(200);
    atomicInc(counter, 2 * tiles - 1);
}

// `counters` has the next ticket, and then one for each channel.
template <typename Pass>
__global__ void __launch_bounds__(TILE_THREADS<Pass>, blocks_that_fit(TILE_THREADS<Pass>, TILES_PER_SM))
    on_chip(const __grid_constant__ Pass pass, const __grid_constant__ tiling t, partials<Pass> all,
            unsigned *counters) {
    __shared__ coefficients by;
    unsigned tiles = t.tiles.value;
    wait_for_earlier_kernels();
    unsigned ticket = tiles > 1 ? next_ticket(counters) : blockIdx.x;
    tile mine = tile_numbered(pass, t, ticket);
    load_tile(pass, t, mine);
    auto summary = summarise_tile(pass, t, mine);
    if (threadIdx.x < WARP) {
        if (tiles > 1) {
            if (threadIdx.x == 0) {
                all.summaries[ticket] = summary;
                wait_for_channel(counter_apart(counters, 1 + mine.channel), tiles);
            }
            __syncwarp();
            summary = warp_reduce<Pass::merge>(merge_share(pass, all, mine.channel, WARP));
        }
        if (threadIdx.x == 0) by = pass.finish(mine.channel, summary, mine.number == 0);
    }
    __syncthreads();
    store_tile(pass, t, mine, by);
}

template <typename Pass> static size_t on_chip_scratch(const uw_job *job, const Pass &pass) {
    int64_t tiles = tiling_of(job, pass).tiles.value;
    return tiles > 1 ? bytes_of_partials(pass, 1, tiles) : 0;
}

template <typename Pass> static void run_on_chip(const uw_job *job, const Pass &pass) {
    tiling t = tiling_of(job, pass);
    launch(job, on_chip<Pass>, grid_of(pass, t), pass, t, partials_of(job, pass, 1, t.tiles.value),
           job->counters);
}

// A channel's blocks must all be resident at once. They may take half of the GPU, so that others load while
// they wait.
template <typename Pass> static const char *on_chip_objection(const uw_job *job, const Pass &pass) {
    if (!pass.needs_sums || !pass.has_output) return "this job reads its input only once anyway";
    int64_t tiles = tiling_of(job, pass).tiles.value,
            surely_resident = job->gpu.arch < 80 ? 2 : TILES_PER_SM - 1;
    if (tiles > 1 && pass.channels >= UW_COUNTERS) return "it has too few counters for these channels";
    return tiles <= job->gpu.sms * surely_resident / 2 ? nullptr : "a channel does not fit on chip";
}

#define ON_CHIP_RUNG                                                                                         \
    CHANNEL_RUNG(                                                                                            \
        on_chip, "a channel waits in shared memory between its passes",                                      \
        .objection = [](const uw_job *job) { return FOR_SIZE(job, on_chip_objection); }, )
