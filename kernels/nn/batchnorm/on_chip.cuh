// One kernel, in which a block keeps its tile while it waits for the summaries of the channel's other tiles.
// Blocks take their tiles in the order in which they start, so only the newest channel can be waiting for
// blocks that have not started, and all older ones will finish and make room for them.
#pragma once

#include "device/look_back.cuh"
#include "device/ptx/ordered.cuh"
#include "tile.cuh"

DEVICE void wait_for_channel(uint64_t *arrivals, unsigned tiles) {
    add_and_release(arrivals, 1);
    while (load_and_acquire(arrivals) < tiles) __nanosleep(40);
}

// The board has the next ticket, and then how many tiles of each channel have their summary ready.
template <typename Pass>
__global__ void __launch_bounds__(TILE_THREADS, blocks_that_fit(TILE_THREADS, TILES_PER_SM))
    on_chip(const __grid_constant__ Pass pass, const __grid_constant__ tiling t, partials<Pass> all,
            notice_board board) {
    wait_for_earlier_kernels();
    unsigned ticket = take_ticket(board);
    tile mine = tile_numbered(pass, t, ticket);
    load_tile(pass, t, mine);
    auto summary = summarise_tile(pass, t, mine);
    __shared__ coefficients by;
    if (threadIdx.x < WARP) {
        if (board.tiles > 1) {
            if (threadIdx.x == 0) {
                all.summaries[ticket] = summary;
                wait_for_channel((uint64_t *)&board.words[1 + mine.channel], board.tiles);
            }
            __syncwarp();
            summary = warp_reduce<Pass::merge>(merge_share(pass, all, mine.channel, WARP));
        }
        if (threadIdx.x == 0) by = pass.finish(mine.channel, summary, mine.number == 0);
    }
    __syncthreads();
    store_tile(pass, t, mine, by);
}

// The board takes the place of the coefficients, which never leave the chip.
template <typename Pass> static size_t on_chip_scratch(const uw_job *, const Pass &pass) {
    return bytes_of_partials(pass, 1, tiling_of(pass).tiles.value);
}

template <typename Pass> static void run_on_chip(const uw_job *job, const Pass &pass) {
    tiling t = tiling_of(pass);
    notice_board board = {(note *)job->scratch, (unsigned)t.tiles.value};
    if (board.tiles > 1) uw_zero(job, board.words, 1 + pass.channels);
    launch(job, on_chip<Pass>, grid_of(pass, t), pass, t, partials_of(job, pass, 1, board.tiles), board);
}

// A channel's blocks must all be resident at once. They may take half of the GPU, so that others load while
// they wait.
template <typename Pass> static const char *on_chip_objection(const uw_job *job, const Pass &pass) {
    constexpr int OTHER_SHARED_BYTES = 2048;
    if (!pass.needs_sums || !pass.has_output) return "this job reads its input only once anyway";
    int64_t per_sm = min((int)(job->gpu.shared_bytes / (TILE_BYTES + OTHER_SHARED_BYTES)), TILES_PER_SM - 1);
    return (int64_t)tiling_of(pass).tiles.value <= job->gpu.sms * per_sm / 2
               ? nullptr
               : "a channel does not fit on chip";
}

#define ON_CHIP_RUNG                                                                                         \
    CHANNEL_RUNG(                                                                                            \
        on_chip, "a channel waits in shared memory between its passes",                                      \
        .objection = [](const uw_job *job) { return FOR_SIZE(job, on_chip_objection); }, )
