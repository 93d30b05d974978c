// Three kernels: every tile's summary, each channel's coefficients, and every tile's output.
#pragma once

#include "tile.cuh"

template <typename Pass>
__global__ void __launch_bounds__(TILE_THREADS<Pass>, blocks_that_fit(TILE_THREADS<Pass>, TILES_PER_SM))
    summarise_tiles(const __grid_constant__ Pass pass, const __grid_constant__ tiling t, partials<Pass> all) {
    tile mine = tile_numbered(pass, t, blockIdx.x);
    wait_for_earlier_kernels();
    load_tile(pass, t, mine);
    auto summary = summarise_tile(pass, t, mine);
    if (threadIdx.x == 0) all.summaries[blockIdx.x] = summary;
}

// It goes backwards, since the tiles that were read last are still in L2.
template <typename Pass>
__global__ void __launch_bounds__(TILE_THREADS<Pass>, blocks_that_fit(TILE_THREADS<Pass>, TILES_PER_SM))
    map_tiles(const __grid_constant__ Pass pass, const __grid_constant__ tiling t, partials<Pass> all) {
    tile mine = tile_numbered(pass, t, gridDim.x - 1 - blockIdx.x);
    wait_for_earlier_kernels();
    load_tile(pass, t, mine);
    store_tile(pass, t, mine, coefficients_of(pass, all, mine.channel, mine.number == 0 && threadIdx.x == 0));
}

template <typename Pass> static size_t split_scratch(const uw_job *job, const Pass &pass) {
    return bytes_of_partials(pass, 1, tiling_of(job, pass).tiles.value);
}

template <typename Pass> static void run_split(const uw_job *job, const Pass &pass) {
    tiling t = tiling_of(job, pass);
    partials<Pass> all = partials_of(job, pass, 1, t.tiles.value);
    if (pass.needs_sums) {
        launch(job, summarise_tiles<Pass>, grid_of(pass, t), pass, t, all);
        launch_finish(job, pass, all);
    }
    if (pass.has_output) launch(job, map_tiles<Pass>, grid_of(pass, t), pass, t, all);
}

#define SPLIT_RUNG CHANNEL_RUNG(split, "many blocks per channel, and two passes")
