// A block's share of one channel, held in shared memory. The channel is `outer` runs of `inner` elements.
// Each run has a slot for every aligned chunk that it touches, and a tile is a range of those slots. A thread
// reads back only what it copied itself, so a tile needs no barrier.
#pragma once

#include "device/ptx/cp_async.cuh"
#include "device/strided.cuh"
#include "pass.cuh"

constexpr int TILES_PER_SM = 4;
template <typename Pass> constexpr int TILE_THREADS = Pass::INPUTS == 1 ? 256 : 384; // found by trial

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

    // A thread's next slot is `threads` further on: `step` elements, and `jump` more if that passes a run's
    // end.
    int64_t step, jump;
    int slots_per_step, run_slots;
    int slack; // what a run's slots hold beyond its length
};

// No tile gets from one end of such a run to the other, so longer ones may count as this long.
constexpr int64_t LONG_RUN = 1 << 24;

// Tiles fill an SM's shared memory, unless the tensor is too small to fill the GPU that way.
template <typename Pass> static tiling tiling_of(const uw_job *job, const Pass &pass) {
    constexpr int PER = PER_CHUNK<typename Pass::element>, OTHER_BYTES = 1536, FEWEST_SLOTS = 1024;
    int64_t room =
        (job->gpu.shared_bytes / TILES_PER_SM - OTHER_BYTES) / (Pass::INPUTS * sizeof(chunk)) / WARP * WARP;
    int64_t most_slots = min(room, max(pass.count / PER / (2 * job->gpu.sms), (int64_t)FEWEST_SLOTS));
    int64_t per_run = max(ceil_div(pass.inner + (pass.inner % PER ? PER - 1 : 0), PER), (int64_t)1);
    int64_t slots = pass.outer * per_run, tiles = max(ceil_div(slots, most_slots), (int64_t)1);
    tiling t = {divisor_of(tiles), divisor_of(per_run), slots};
    t.slots_per_tile = ceil_div(ceil_div(slots, tiles), WARP) * WARP;
    t.threads = min(max(t.slots_per_tile / (4 * WARP), 1) * WARP, TILE_THREADS<Pass>);
    t.slots_per_step = t.threads % per_run;
    t.step = t.threads / per_run * pass.channels * pass.inner + t.slots_per_step * PER;
    t.jump = pass.channels * pass.inner - per_run * PER;
    t.run_slots = min(per_run, LONG_RUN);
    t.slack = per_run * PER - pass.inner;
    return t;
}

template <typename Pass> static uw_grid grid_of(const Pass &pass, const tiling &t) {
    return {pass.channels * (int64_t)t.tiles.value, t.threads,
            t.slots_per_tile * Pass::INPUTS * sizeof(chunk)};
}

struct tile {
    uint32_t channel, number; // in the channel
    int slots;
    int64_t start;  // this thread's first slot, before it is rounded down to a chunk
    int slots_left; // in its run, from that one on
};

template <typename Pass> DEVICE tile tile_numbered(const Pass &pass, const tiling &t, uint32_t channel) {
    uint32_t number = divide(channel, t.tiles);
    int64_t first = (int64_t)number * t.slots_per_tile;
    uint64_t run = first + threadIdx.x;
    int64_t slot = divide(run, t.slots_per_run);
    return {channel, number, (int)min((int64_t)t.slots_per_tile, t.slots - first),
            (int64_t)(run * pass.channels + channel) * pass.inner + slot * PER_CHUNK<typename Pass::element>,
            slot == 0 ? t.run_slots : (int)min((int64_t)t.slots_per_run.value - slot, LONG_RUN - 1)};
}

template <typename T> constexpr unsigned WHOLE = sizeof(T) == 4 ? 0xf : 0xff;

struct slot {
    chunk *held;
    int64_t first;   // its first element's number in the tensor
    unsigned inside; // a bit for each element that belongs to the channel
};

DEVICE void to_next_slot(const tiling &t, tile &mine) {
    mine.start += t.step;
    mine.slots_left -= t.slots_per_step;
    if (mine.slots_left > 0) return;
    mine.start += t.jump;
    mine.slots_left += t.run_slots;
}

// Runs of whole chunks have a loop of their own, from which the compiler drops every test of `inside`.
template <typename Pass, typename Visit>
DEVICE void for_each_slot(const Pass &, const tiling &t, tile mine, Visit visit) {
    extern __shared__ chunk held[]; // [inputs][slots]
    constexpr int PER = PER_CHUNK<typename Pass::element>;
    if (t.slack == 0) {
#pragma unroll 2
        for (int i = threadIdx.x; i < mine.slots; i += blockDim.x, to_next_slot(t, mine))
            visit(slot{&held[i], mine.start, WHOLE<typename Pass::element>});
        return;
    }
#pragma unroll 1
    for (int i = threadIdx.x; i < mine.slots; i += blockDim.x, to_next_slot(t, mine)) {
        int phase = mine.start & (PER - 1), from = mine.slots_left == t.run_slots ? phase : 0;
        int to = min(mine.slots_left * PER - t.slack + phase, PER);
        if (to > from) visit(slot{&held[i], mine.start & -PER, (1u << to) - (1u << from)});
    }
}

// A run's first and last chunks bring some of its neighbours' elements along.
template <typename Pass> DEVICE void load_tile(const Pass &pass, const tiling &t, const tile &mine) {
    typedef typename Pass::element T;
    for_each_slot(pass, t, mine, [&](slot at) {
#pragma unroll
        for (int input = 0; input < Pass::INPUTS; input++) {
            chunk *to = at.held + input * t.slots_per_tile;
            const T *from = pass.in[input] + at.first;
            if (at.inside != WHOLE<T> && pass.count < at.first + PER_CHUNK<T>)
#pragma unroll 1
                for (int i = 0; i < PER_CHUNK<T>; i++) ((T *)to)[i] = at.inside >> i & 1 ? from[i] : T();
            else if (HAS_ASYNC_COPIES)
                copy_chunk_async(shared_address(to), from);
            else
                *to = *(const chunk *)from;
        }
    });
    if (HAS_ASYNC_COPIES) copies_commit();
}

DEVICE void wait_for_tile() {
    if (HAS_ASYNC_COPIES) copies_wait<0>();
}

// The first warp gets the tile's summary.
template <typename Pass> DEVICE auto summarise_tile(const Pass &pass, const tiling &t, const tile &mine) {
    typedef typename Pass::element T;
    __shared__ typename Pass::summary of_warp[TILE_THREADS<Pass> / WARP];
    float2 sums = {};
    float shift = pass.known_mean(mine.channel);
    int count = 0;
    wait_for_tile();
    for_each_slot(pass, t, mine, [&](slot at) {
        floats<T> x = unpack<T>(at.held[0]), dy = unpack<T>(at.held[(Pass::INPUTS - 1) * t.slots_per_tile]);
        if (!Pass::KNOWS_MEAN && count == 0) shift = ((const T *)at.held)[__ffs(at.inside) - 1];
        count += __popc(at.inside);
#pragma unroll
        for (int i = 0; i < PER_CHUNK<T>; i++)
            if (at.inside >> i & 1) Pass::add(sums, x.at[i] - shift, dy.at[i]);
    });
    auto summary = warp_reduce<Pass::merge>(Pass::summarise(sums, shift, count));

    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = summary;
    __syncthreads();
    if (threadIdx.x >= WARP) return summary;
    return warp_reduce<Pass::merge>(threadIdx.x < blockDim.x / WARP ? of_warp[threadIdx.x]
                                                                    : decltype(summary){});
}

template <typename Pass>
DEVICE void store_tile(const Pass &pass, const tiling &t, const tile &mine, coefficients by) {
    typedef typename Pass::element T;
    wait_for_tile();
    for_each_slot(pass, t, mine, [&](slot at) {
        floats<T> x = unpack<T>(at.held[0]), dy = unpack<T>(at.held[(Pass::INPUTS - 1) * t.slots_per_tile]);
#pragma unroll
        for (int i = 0; i < PER_CHUNK<T>; i++) x.at[i] = pass.map(by, x.at[i], dy.at[i]);
        chunk_of<T> y = {pack<T>(x)};
        T *to = pass.out + at.first;
        if (at.inside == (1u << PER_CHUNK<T>)-1) return store_chunk(to, y.whole);
#pragma unroll
        for (int i = 0; i < PER_CHUNK<T>; i++)
            if (at.inside >> i & 1) to[i] = y.at[i];
    });
}
