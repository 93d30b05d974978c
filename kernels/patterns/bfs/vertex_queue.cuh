// The vertices in the order that they are found. Each comes once, so one array holds every level, and the
// frontier is a stretch of it.
#pragma once

#include "bfs.cuh"

static inline size_t vertex_queue_bytes(const uw_job *job) {
    return COUNTER_BYTES + vertices_of(job) * sizeof(int);
}

// Reserves `count` places after the source's.
template <typename Offset> DEVICE int *reserve(const search<Offset> &s, unsigned count) {
    return (int *)s.scratch + 1 + atomicAdd((unsigned *)(s.counters + TURNS), count);
}

// The loop over levels, with a thread for each vertex of the frontier. `append(vertex)` takes each vertex
// that is found, and the whole block calls `finish()` before the barrier.
template <typename Offset, typename Append, typename Finish>
DEVICE void search_by_queue(const search<Offset> &s, Append append, Finish finish) {
    grid_barrier barrier = {s.counters};
    int *queue = (int *)s.scratch;
    if (thread_in_grid() == 0) queue[0] = source_of(s);
    span<int> frontier = {0, begin_search(s, barrier)};
    for (int level = 1; frontier.length() > 0; level++) {
        int found = 0;
        for (int64_t i = frontier.begin + thread_in_grid(); i < frontier.end; i += threads_in_grid()) {
            span<Offset> edges = edges_of(s.out, queue[i]);
            for (Offset edge = edges.begin; edge < edges.end; edge++) {
                int neighbour = checked(s, s.out.columns[edge]);
                if (!claim(s.levels, neighbour, level)) continue;
                append(neighbour);
                found++;
            }
        }
        finish();
        frontier = {frontier.end, frontier.end + (int)grid_sum(barrier, block_reduce<plus<int>>(found))};
    }
}
