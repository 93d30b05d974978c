// A frontier as a queue of runs of edges, with their ranks. One atomic addition reserves both places and
// ranks, so the ranks ascend along the queue without a scan, and any warp can look up an equal share of the
// edges.
#pragma once

#include "dealing.cuh"

constexpr int WORD_BITS = 32;

template <typename Offset> struct edge_queue {
    ranked_run<Offset> *runs; // at most one for each vertex, level after level
    int rank_bits;            // a tail counts edges in this many low bits, and runs above them
    unsigned *visited;        // a bit for each vertex, and then a spare bitmap
    unsigned words;           // in a bitmap
};

// Where a search has got to. Every thread has the same.
template <typename Offset> struct progress {
    grid_barrier barrier;
    int level;          // of the vertices that will be found next
    span<int> frontier; // in the queue
    Offset edges;       // of the frontier
    int tail_turn;
    unsigned *visited;
};

DEVICE unsigned bit_of(int vertex) { return 1u << (unsigned)vertex % WORD_BITS; }
DEVICE unsigned word_of(int vertex) { return (unsigned)vertex / WORD_BITS; }

// With the source as the frontier, or with no edges if there is nothing to search.
template <typename Offset>
DEVICE progress<Offset> begin_search(const search<Offset> &s, edge_queue<Offset> queue) {
    progress<Offset> now = {
        .barrier = {s.counters}, .level = 1, .frontier = {0, 1}, .visited = queue.visited};
    int source = source_of(s);
    span<Offset> first = edges_of(s.out, source);
    if (thread_in_grid() == 0) queue.runs[0] = {first.length(), first.begin};

    // In a symmetric graph nothing leads to a vertex without edges, so no pull need ever look at it.
    auto mark = [&](unsigned vertex, span<Offset> edges) {
        bool settled = vertex == source || vertex >= s.n || (s.is_symmetric && edges.length() == 0);
        unsigned word = __ballot_sync(ALL_LANES, settled);
        if (threadIdx.x % WARP == 0) queue.visited[word_of(vertex)] = word;
    };
    if (begin_search(s, now.barrier, source, mark)) now.edges = first.length();
    return now;
}

// The warp appends the spans that are not empty to the next frontier. Returns whether there were any.
template <typename Offset, int N>
DEVICE bool warp_enqueue(const search<Offset> &s, edge_queue<Offset> queue, const progress<Offset> &now,
                         const span<Offset> (&spans)[N]) {
    uint64_t one_run = 1ull << queue.rank_bits, mine = 0;
#pragma unroll
    for (span<Offset> edges : spans) mine += edges.length() ? one_run + edges.length() : 0;
    if (!__any_sync(ALL_LANES, mine != 0)) return false;

    uint64_t through = warp_scan<plus<uint64_t>>(mine), tail = 0;
    if (threadIdx.x % WARP == WARP - 1)
        tail = atomicAdd((unsigned long long *)s.counters + TURNS + now.tail_turn, through);
    tail = __shfl_sync(ALL_LANES, tail, WARP - 1) + through - mine;
    ranked_run<Offset> *next = queue.runs + now.frontier.end + (tail >> queue.rank_bits);
    Offset rank = tail & (one_run - 1);
#pragma unroll
    for (span<Offset> edges : spans) {
        rank += edges.length();
        if (edges.length()) *next++ = {rank, edges.end - rank};
    }
    return true;
}

// After a barrier: what was queued before it becomes the frontier.
template <typename Offset>
DEVICE void turn_queue(const search<Offset> &s, edge_queue<Offset> queue, progress<Offset> &now,
                       bool any_queued) {
    uint64_t *tails = s.counters + TURNS, tail = 0;
    if (any_queued) {
        tail = tails[now.tail_turn];
        now.tail_turn = turn_after(now.tail_turn);
        if (thread_in_grid() == 0) tails[turn_after(now.tail_turn)] = 0;
    }
    now.frontier = {now.frontier.end, now.frontier.end + (int)(tail >> queue.rank_bits)};
    now.edges = tail & ((1ull << queue.rank_bits) - 1);
}

// Narrows `among` until a warp's 32 runs from its beginning include the one that holds `rank`.
template <typename Offset>
DEVICE int warp_find_run(const ranked_run<Offset> *runs, span<int> among, Offset rank) {
    while (among.length() > WARP) {
        unsigned step = (among.length() - 1) / WARP + 1, probe = (threadIdx.x % WARP + 1) * step - 1;
        bool passed = probe < among.length() && runs[among.begin + probe].end <= rank;
        among.begin += __popc(__ballot_sync(ALL_LANES, passed)) * step;
        among.end = among.begin + min((int)step, among.length());
    }
    return among.begin;
}

// Gives a level to those of a hand's vertices that nobody has visited, and finds their edges.
template <typename Offset>
DEVICE void claim_hand(const search<Offset> &s, const progress<Offset> &now, hand dealt,
                       span<Offset> (&found)[HAND]) {
    unsigned words[HAND];
    int *vertices = dealt.vertices;
#pragma unroll
    for (int i = 0; i < HAND; i++)
        words[i] = vertices[i] == NOBODY ? ~0u : ((volatile unsigned *)now.visited)[word_of(vertices[i])];
#pragma unroll
    for (int i = 0; i < HAND; i++)
        if (!(words[i] & bit_of(vertices[i])))
            words[i] = atomicOr(&now.visited[word_of(vertices[i])], bit_of(vertices[i]));
#pragma unroll
    for (int i = 0; i < HAND; i++) {
        bool won = !(words[i] & bit_of(vertices[i]));
        found[i] = edges_of(s.out, won ? vertices[i] : NOBODY);
        if (won) s.levels[vertices[i]] = now.level;
    }
}

// Each warp pushes along its share of the frontier's edges, and calls `take(spans)` with the edges of what it
// finds. Small frontiers start at another block in each level.
template <typename Offset, typename Take>
DEVICE void push_queue(const search<Offset> &s, edge_queue<Offset> queue, const progress<Offset> &now,
                       Take take) {
    if (now.edges == 0) return;
    Offset share = ((now.edges - 1) / (warps_in_grid() * DEAL) + 1) * DEAL;
    Offset rank = warp_in_grid(now.level * 37u % gridDim.x) * share;
    if (rank >= now.edges) return;
    Offset end = min(rank + share, now.edges);
    for (unsigned i = warp_find_run(queue.runs, now.frontier, rank) + threadIdx.x % WARP; rank < end;
         i += WARP) {
        ranked_run<Offset> run = queue.runs[min(i, now.frontier.end - 1)];
        run = {min(max(run.end, rank), end) - rank, run.shift + rank};
        rank += warp_deal(s, s.out.columns, run, [&](hand dealt) {
            span<Offset> found[HAND];
            claim_hand(s, now, dealt, found);
            take(found);
        });
    }
}

// One level, with all finds going to the queue.
template <typename Offset>
DEVICE void push_level(const search<Offset> &s, edge_queue<Offset> queue, progress<Offset> &now) {
    bool queued = false;
    push_queue(s, queue, now,
               [&](span<Offset>(&found)[HAND]) { queued |= warp_enqueue(s, queue, now, found); });
    turn_queue(s, queue, now, grid_any(now.barrier, queued));
    now.level++;
}

static inline int rank_bits_of(const uw_job *job) { return __builtin_clzll(vertices_of(job)); }
static inline int64_t bitmap_words(const uw_job *job) { return ceil_div(vertices_of(job), WORD_BITS); }

static inline const char *too_big_for_a_tail(const uw_job *job) {
    return edges_of(job) >> rank_bits_of(job) ? "its counts of vertices and edges must share 64 bits"
                                              : nullptr;
}

static inline size_t edge_queue_bytes(const uw_job *job) {
    return COUNTER_BYTES +
           2 * (vertices_of(job) * uw_dtype_size(job->dtype) + bitmap_words(job) * sizeof(unsigned));
}

template <typename Offset> static edge_queue<Offset> edge_queue_of(const uw_job *job) {
    auto runs = (ranked_run<Offset> *)((char *)job->scratch + COUNTER_BYTES);
    return {runs, rank_bits_of(job), (unsigned *)(runs + vertices_of(job)), (unsigned)bitmap_words(job)};
}
