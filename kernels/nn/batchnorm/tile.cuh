// A block's share of one channel, held in shared memory. The channel is `outer` runs of `inner` elements.
// Each run has a slot for every aligned chunk that it touches, and a tile is a range of those slots. A thread
// reads back only what it copied itself, so a tile needs no barrier.
#pragma once

#include "device/ptx/cp_async.cuh"
#include "device/strided.cuh"
#include "pass.cuh"

constexpr int TILE_THREADS = 256, TILE_BYTES = 32 * 1024, TILES_PER_SM = 6;

#if __CUDA_ARCH__ >= 800
constexpr bool HAS_ASYNC_COPIES = true;
#else
constexpr bool HAS_ASYNC_COPIES = false;
#endif

struct tiling {
    divisor tiles, slots_per_run; // tiles of a channel
    int64_t slots;                // of a channel
    int slots_per_tile;
    unsigned threads;
    int runs_per_step, slots_per_step; // a thread's next slot is `threads` further on
};

template <typename Pass> static tiling tiling_of(const Pass &pass) {
    constexpr int PER = PER_CHUNK<typename Pass::element>,
                  MOST_SLOTS = TILE_BYTES / sizeof(chunk) / Pass::INPUTS;
    int64_t per_run = max(ceil_div(pass.inner + (pass.inner % PER ? PER - 1 : 0), PER), (int64_t)1);
    int64_t slots = pass.outer * per_run, tiles = max(ceil_div(slots, MOST_SLOTS), (int64_t)1);
    int per_tile = ceil_div(ceil_div(slots, tiles), WARP) * WARP;
    unsigned threads = max(power_of_two_for(per_tile / 4, TILE_THREADS), WARP);
    return {divisor_of(tiles),        divisor_of(per_run),     slots, per_tile, threads,
            (int)(threads / per_run), (int)(threads % per_run)};
}

template <typename Pass> static uw_grid grid_of(const Pass &pass, const tiling &t) {
    return {pass.channels * (int64_t)t.tiles.value, t.threads,
            t.slots_per_tile * Pass::INPUTS * sizeof(chunk)};
}

// This thread's part of a tile.
struct tile {
    int64_t channel, number;        // in the channel
    int slots;                      // that the whole block has
    int64_t run_start, slot_in_run; // of this thread's first
};

template <typename Pass> DEVICE tile tile_numbered(const Pass &pass, const tiling &t, uint64_t channel) {
    int64_t number = divide(channel, t.tiles), first = number * t.slots_per_tile;
    uint64_t run = first + threadIdx.x;
    int64_t slot = divide(run, t.slots_per_run);
    return {(int64_t)channel, number, (int)min((int64_t)t.slots_per_tile, t.slots - first),
            (int64_t)(run * pass.channels + channel) * pass.inner, slot};
}

// A chunk starts at element `first` of the tensor, and its elements [from, to) belong to the channel.
struct slot {
    chunk *held;
    int64_t first;
    int from, to;
};

template <typename Pass, typename Visit>
DEVICE void for_each_slot(const Pass &pass, const tiling &t, tile mine, Visit visit) {
    extern __shared__ chunk held[]; // [inputs][slots]
    constexpr int PER = PER_CHUNK<typename Pass::element>;
    int64_t pitch = pass.channels * pass.inner;
#pragma unroll 1
    for (int i = threadIdx.x; i < mine.slots; i += blockDim.x) {
        int64_t in_run = mine.slot_in_run * PER - (mine.run_start & (PER - 1)), left = pass.inner - in_run;
        if (in_run >= 0 && left >= PER)
            visit(slot{&held[i], mine.run_start + in_run, 0, PER}, true);
        else if (left > 0)
            visit(slot{&held[i], mine.run_start + in_run, in_run < 0 ? -(int)in_run : 0,
                       left < PER ? (int)left : PER},
                  false);
        mine.run_start += t.runs_per_step * pitch;
        mine.slot_in_run += t.slots_per_step;
        if (mine.slot_in_run < t.slots_per_run.value) continue;
        mine.run_start += pitch;
        mine.slot_in_run -= t.slots_per_run.value;
    }
}

template <typename Pass> DEVICE void load_tile(const Pass &pass, const tiling &t, const tile &mine) {
    int64_t count = pass.outer * pass.channels * pass.inner;
    for_each_slot(pass, t, mine, [&](slot at, bool whole) {
#pragma unroll
        for (int input = 0; input < Pass::INPUTS; input++) {
            chunk *to = at.held + input * t.slots_per_tile;
            if (HAS_ASYNC_COPIES && (whole || at.first + PER_CHUNK<typename Pass::element> <= count))
                copy_chunk_async(shared_address(to), pass.in[input] + at.first);
            else
                *to = load_within(pass.in[input], at.first, count);
        }
    });
    if (HAS_ASYNC_COPIES) copies_commit();
}

DEVICE void wait_for_tile() {
    if (HAS_ASYNC_COPIES) copies_wait<0>();
}

// Every thread gets the tile's summary.
template <typename Pass> DEVICE auto summarise_tile(const Pass &pass, const tiling &t, const tile &mine) {
    typedef typename Pass::element T;
    float2 sums = {};
    float shift = pass.shift(mine.channel, 0);
    int count = 0;
    wait_for_tile();
    for_each_slot(pass, t, mine, [&](slot at, bool) {
        floats<T> x = unpack<T>(at.held[0]), dy = unpack<T>(at.held[(Pass::INPUTS - 1) * t.slots_per_tile]);
        if (Pass::INPUTS == 1 && count == 0) shift = pass.shift(mine.channel, ((const T *)at.held)[at.from]);
        count += at.to - at.from;
#pragma unroll
        for (int i = 0; i < PER_CHUNK<T>; i++)
            if (i >= at.from && i < at.to) Pass::add(sums, x.at[i] - shift, dy.at[i]);
    });
    return block_reduce<Pass::merge>(Pass::summarise(sums, shift, count));
}

template <typename Pass>
DEVICE void store_tile(const Pass &pass, const tiling &t, const tile &mine, coefficients by) {
    typedef typename Pass::element T;
    wait_for_tile();
    for_each_slot(pass, t, mine, [&](slot at, bool whole) {
        floats<T> x = unpack<T>(at.held[0]), dy = unpack<T>(at.held[(Pass::INPUTS - 1) * t.slots_per_tile]);
#pragma unroll
        for (int i = 0; i < PER_CHUNK<T>; i++) x.at[i] = pass.map(by, x.at[i], dy.at[i]);
        if (whole)
            store_chunk(pass.out + at.first, pack<T>(x));
        else
            store_within(pass.out + at.first + at.from, -at.from, at.to - at.from, pack<T>(x));
    });
}
