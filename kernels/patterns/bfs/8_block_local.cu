// A road map has thousands of small levels, and each is a chain of trips to memory: the tail, the queue, the
// columns, the bitmap twice, the offsets, the tail again and the barrier. Here a block keeps its finds in
// shared memory and expands them itself, which leaves the columns, the bitmap and the barrier. A block that
// is the only one with work skips the barrier too. Hubs still go to the queue, and so does all that a block
// has when it overflows, to be shared out afresh.
#include "bitmap_pull.cuh"

constexpr int ROOM = 128;                  // vertices that a block keeps
constexpr int LANES = 8;                   // for each of them
constexpr int MOST_EDGES = 2 * LANES;      // of a vertex that is kept
constexpr int MOST_LEVELS_ALONE = 1 << 20; // so that the count fits in a report

template <typename Offset> struct shelf {
    span<Offset> spans[ROOM];
    int count; // may pass ROOM
};

// Empties `edges` if it finds a place. Its columns then travel to L2 while the block waits at the barrier.
template <typename Offset>
DEVICE void keep(const search<Offset> &s, shelf<Offset> &next, span<Offset> &edges) {
    if (edges.length() == 0 || edges.length() > MOST_EDGES) return;
    int place = atomicAdd(&next.count, 1);
    if (place >= ROOM) return;
    prefetch(s.out.columns + edges.begin);
    prefetch(s.out.columns + edges.end - 1);
    next.spans[place] = edges;
    edges = {};
}

// Only latency matters here, so a lane asks for a neighbour's offsets before it knows whether it has won it.
template <typename Offset, typename Take>
DEVICE void push_shelf(const search<Offset> &s, const progress<Offset> &now, const shelf<Offset> &kept,
                       int count, Take take) {
    for (int slot = threadIdx.x; (slot - threadIdx.x % WARP) / LANES < count; slot += blockDim.x) {
        span<Offset> edges = slot / LANES < count ? kept.spans[slot / LANES] : span<Offset>{};
        for (Offset edge = edges.begin + slot % LANES; __any_sync(ALL_LANES, edge < edges.end);
             edge += LANES) {
            int vertex = edge < edges.end ? checked(s, __ldg(s.out.columns + edge)) : NOBODY;
            span<Offset> found[] = {edges_of(s.out, vertex)};
            if (vertex != NOBODY &&
                !(atomicOr(&now.visited[word_of(vertex)], bit_of(vertex)) & bit_of(vertex)))
                s.levels[vertex] = now.level;
            else
                found[0] = {};
            take(found);
        }
    }
}

template <typename Offset>
__global__ void __launch_bounds__(THREADS<Offset>, 1)
    bfs_block_local(search<Offset> s, edge_queue<Offset> queue) {
    __shared__ shelf<Offset> shelves[TURNS];
    if (threadIdx.x < TURNS) shelves[threadIdx.x].count = 0;
    progress<Offset> now = begin_search(s, queue);
    Offset left = s.out.edges;
    int turn = 0, kept = 0;
    for (unsigned busy_blocks = 0; now.edges > 0 || busy_blocks > 0;) {
        if (now.edges > 0 && should_pull(s, now.edges, left)) {
            pull_levels(s, queue, now, left);
            busy_blocks = kept = 0;
        }

        bool alone = busy_blocks == 1 && now.edges == 0, queued = false;
        int levels_alone = -1;
        do {
            const shelf<Offset> &last = shelves[turn];
            shelf<Offset> &next = shelves[turn = turn_after(turn)];
            if (threadIdx.x == 0) shelves[turn_after(turn)].count = 0;
            auto take = [&](auto &found) {
                for (span<Offset> &edges : found) keep(s, next, edges);
                queued |= warp_enqueue(s, queue, now, found);
            };
            push_shelf(s, now, last, kept, take);
            push_queue(s, queue, now, take);
            queued = __syncthreads_or(queued);
            kept = next.count;
            now.level++;
            levels_alone++;
        } while (alone && !queued && kept > 0 && kept <= ROOM && levels_alone < MOST_LEVELS_ALONE);

        if (kept > ROOM) {
            for (int i = threadIdx.x; i < ROOM; i += blockDim.x)
                warp_enqueue(s, queue, now, {shelves[turn].spans[i]});
            kept = 0;
        }

        // Each block's report has three fields, which the barrier sums.
        uint64_t report = grid_sum(now.barrier, (kept > 0) | queued << BLOCK_BITS |
                                                    (uint64_t)levels_alone << 2 * BLOCK_BITS);
        busy_blocks = report & BLOCK_MASK;
        turn_queue(s, queue, now, report >> BLOCK_BITS & BLOCK_MASK);
        now.level += (int)(report >> 2 * BLOCK_BITS) - levels_alone;
    }
}

template <typename Offset> static void run(const uw_job *job) {
    launch_searches(job, bfs_block_local<Offset>, edge_queue_of<Offset>(job));
}

RUNG(bfs_block_local) = {
    .name = "block_local",
    .idea = "a block keeps small frontiers in shared memory",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_for_a_tail,
    .scratch_bytes = edge_queue_bytes,
    .launch = EACH_OFFSET(run),
};
