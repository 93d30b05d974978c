// Each lane of a warp brings a run of edges, of any length. Laid end to end, the runs give each edge a rank,
// and the warp deals out the ranks like cards. All lanes are then busy, and neighbours read neighbouring
// columns.
#pragma once

#include "bfs.cuh"

constexpr int HAND = 4; // edges that a lane takes at once, so that their loads overlap
constexpr int DEAL = WARP * HAND;

template <typename Offset> struct alignas(2 * sizeof(Offset)) ranked_run {
    Offset end;   // the rank after its last edge
    Offset shift; // from a rank to the edge's place in `columns`; it may wrap
};

// The first lane whose `end` is past `rank`, by bisection. The ends ascend with the lanes.
template <typename Rank> DEVICE int lane_that_holds(Rank end, Rank rank) {
    int lane = 0;
#pragma unroll
    for (int step = WARP / 2; step > 0; step /= 2)
        if (__shfl_sync(ALL_LANES, end, lane + step - 1) <= rank) lane += step;
    return lane;
}

struct hand {
    int vertices[HAND]; // at the far end of each edge, or NOBODY
    int holders[HAND];  // the lane that brought it
};

// Turns columns into vertices, with one branch for the hand. A card that was not dealt must be 0.
template <typename Offset, typename Test>
DEVICE void check_hand(const search<Offset> &s, hand &dealt, Test was_dealt) {
    bool bad = false;
#pragma unroll
    for (int i = 0; i < HAND; i++) {
        bool in_range = (unsigned)dealt.vertices[i] < (unsigned)s.n;
        bad |= !in_range;
        if (!in_range || !was_dealt(i)) dealt.vertices[i] = NOBODY;
    }
    if (bad) report_bad_data(s.bad_data, UW_BAD_INDEX);
}

// The warp calls `play(hand)` until it has dealt every edge. Returns how many there were.
template <typename Offset, typename Play>
DEVICE Offset warp_deal(const search<Offset> &s, const int *columns, ranked_run<Offset> mine, Play play) {
    Offset total = __shfl_sync(ALL_LANES, mine.end, WARP - 1);
    for (Offset first = 0; first < total; first += DEAL) {
        hand dealt = {};
#pragma unroll
        for (int i = 0; i < HAND; i++) {
            if (i > 0 && first + i * WARP >= total) break;
            Offset rank = first + i * WARP + threadIdx.x % WARP;
            dealt.holders[i] = lane_that_holds(mine.end, rank);
            Offset edge = rank + __shfl_sync(ALL_LANES, mine.shift, dealt.holders[i]);
            if (rank < total) dealt.vertices[i] = __ldcs(columns + edge); // leaves the caches to the bitmap
        }
        check_hand(s, dealt, [&](int i) { return first + i * WARP + threadIdx.x % WARP < total; });
        play(dealt);
    }
    return total;
}

DEVICE unsigned warps_in_grid() { return gridDim.x * (blockDim.x / WARP); }

// Numbered so that a few warps are in different blocks, from block `first` on.
DEVICE unsigned warp_in_grid(unsigned first = 0) {
    return threadIdx.x / WARP * gridDim.x + (blockIdx.x + gridDim.x - first) % gridDim.x;
}
