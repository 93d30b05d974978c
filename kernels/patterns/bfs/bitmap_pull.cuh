// Pulling over a bitmap. An unvisited vertex with any visited parent belongs to the next level, since an
// older parent would have reached it already. So a level reads one bitmap and writes the other, and needs no
// queue.
#pragma once

#include "edge_queue.cuh"

// A pull stops early, so it is worth it once the frontier has this fraction of the edges that are left.
constexpr int PULL_ADVANTAGE = 16;

constexpr unsigned SECOND_TRIES = 16, MORE_TRIES = 4, MOST_TRIES = 1024;

DEVICE unsigned either(unsigned a, unsigned b) { return a | b; }

// The place of the set bit that has `below` others under it.
DEVICE int place_of_set_bit(unsigned bits, int below) {
    int place = 0;
#pragma unroll
    for (int step = WORD_BITS / 2; step > 0; step /= 2)
        if (__popc(bits << (WORD_BITS - place - step)) <= below) place += step;
    return place;
}

// The lanes for which this hand has an edge from a visited vertex.
DEVICE unsigned lucky_holders(const unsigned *visited, hand dealt) {
    unsigned words[HAND], lucky = 0;
#pragma unroll
    for (int i = 0; i < HAND; i++)
        words[i] = dealt.vertices[i] == NOBODY ? 0 : visited[word_of(dealt.vertices[i])];
#pragma unroll
    for (int i = 0; i < HAND; i++)
        if (words[i] & bit_of(dealt.vertices[i])) lucky |= 1u << dealt.holders[i];
    return lucky;
}

// Whether one of this lane's edges comes from a visited vertex. Most lanes find one among their first few.
// They then help the others, who bring more and more edges at once.
template <typename Offset>
DEVICE bool warp_find_parents(const search<Offset> &s, const unsigned *visited, span<Offset> edges) {
    unsigned brought = min(edges.length(), (Offset)HAND);
    hand own = {};
#pragma unroll
    for (int i = 0; i < HAND; i++)
        if (i < brought) own.vertices[i] = __ldg(s.in.columns + edges.begin + i);
    check_hand(s, own, [&](int i) { return i < brought; });
    bool found = lucky_holders(visited, own);

    for (unsigned tries = SECOND_TRIES;; tries = min(tries * MORE_TRIES, MOST_TRIES)) {
        edges.begin += brought;
        brought = found ? 0 : min(edges.length(), (Offset)tries);
        if (!__any_sync(ALL_LANES, brought != 0)) return found;
        unsigned end = warp_scan<plus<unsigned>>(brought), lucky = 0;
        warp_deal(s, s.in.columns, {end, edges.begin + brought - end},
                  [&](hand dealt) { lucky |= lucky_holders(visited, dealt); });
        found |= warp_reduce<either>(lucky) >> threadIdx.x % WARP & 1;
    }
}

// A warp takes up to 32 words of the bitmap, and deals out their unvisited vertices. Returns the incoming
// edges of the vertices that this thread found.
template <typename Offset>
DEVICE Offset pull_level(const search<Offset> &s, unsigned words, const progress<Offset> &now,
                         unsigned *updated) {
    __shared__ unsigned of_block[THREADS<Offset>];
    unsigned lane = threadIdx.x % WARP, *of_warp = &of_block[threadIdx.x - lane];
    unsigned share = min((words - 1) / warps_in_grid() + 1, WARP);
    Offset found_edges = 0;
    for (unsigned first = warp_in_grid() * share; first < words; first += warps_in_grid() * share) {
        bool has_word = lane < share && first + lane < words;
        unsigned unvisited = has_word ? ~now.visited[first + lane] : 0;
        of_warp[lane] = ~unvisited;
        __syncwarp();
        int end = warp_scan<plus<int>>(__popc(unvisited)), total = __shfl_sync(ALL_LANES, end, WARP - 1);
        for (int rank = lane; rank - (int)lane < total; rank += WARP) {
            int holder = lane_that_holds(end, rank);
            unsigned bits = __shfl_sync(ALL_LANES, unvisited, holder);
            int below = rank - __shfl_sync(ALL_LANES, end, holder) + __popc(bits);
            int vertex =
                rank < total ? int(first + holder) * WORD_BITS + place_of_set_bit(bits, below) : NOBODY;
            span<Offset> edges = edges_of(s.in, vertex);
            if (!warp_find_parents(s, now.visited, edges)) continue;
            s.levels[vertex] = now.level;
            atomicOr(&of_warp[holder], bit_of(vertex));
            found_edges += edges.length();
        }
        __syncwarp();
        if (has_word) updated[first + lane] = of_warp[lane];
    }
    return found_edges;
}

// Makes a frontier of the vertices that the last pull found.
template <typename Offset>
DEVICE void enqueue_pulled(const search<Offset> &s, edge_queue<Offset> queue, progress<Offset> &now,
                           const unsigned *before) {
    bool queued = false;
    for (unsigned word = thread_in_grid(); word - threadIdx.x % WARP < queue.words;
         word += threads_in_grid()) {
        unsigned fresh = word < queue.words ? now.visited[word] & ~before[word] : 0;
        while (__any_sync(ALL_LANES, fresh != 0)) {
            span<Offset> found[HAND];
#pragma unroll
            for (span<Offset> &edges : found) {
                edges = edges_of(s.out, fresh ? int(word) * WORD_BITS + __ffs(fresh) - 1 : NOBODY);
                fresh &= fresh - 1;
            }
            queued |= warp_enqueue(s, queue, now, found);
        }
    }
    turn_queue(s, queue, now, grid_any(now.barrier, queued));
}

// Takes the frontier's edges off those that are `left`. A pull also pays for a look at every word.
template <typename Offset> DEVICE bool should_pull(const search<Offset> &s, Offset frontier, Offset &left) {
    left -= min(left, frontier);
    return s.in.offsets && frontier > (left + s.n / 4) / PULL_ADVANTAGE;
}

// Pulls for as long as the frontier is large, and leaves the next one in the queue.
template <typename Offset>
DEVICE void pull_levels(const search<Offset> &s, edge_queue<Offset> queue, progress<Offset> &now,
                        Offset &left) {
    unsigned *spare = queue.visited + (now.visited == queue.visited ? queue.words : 0);
    do {
        Offset found = pull_level(s, queue.words, now, spare);
        now.edges = grid_sum(now.barrier, block_reduce<plus<Offset>>(found));
        now.level++;
        unsigned *updated = spare;
        spare = now.visited;
        now.visited = updated;
    } while (should_pull(s, now.edges, left));
    if (now.edges) enqueue_pulled(s, queue, now, spare);
}
