// A thread for each vertex. In every level, those that the last level reached walk their edges and push the
// new level to any neighbour that has none. The search ends when a level reaches nobody.
#include "bfs.cuh"

template <typename Offset> __global__ void __launch_bounds__(THREADS<Offset>, 1) bfs_push(search<Offset> s) {
    grid_barrier barrier = {s.counters};
    volatile int *levels = s.levels; // other threads write them while we read
    bool going = begin_search(s, barrier);
    for (int level = 1; going; level++) {
        bool found = false;
        for (int64_t vertex = thread_in_grid(); vertex < s.n; vertex += threads_in_grid()) {
            if (levels[vertex] != level - 1) continue;
            span<Offset> edges = edges_of(s.out, vertex);
            for (Offset edge = edges.begin; edge < edges.end; edge++)
                found |= claim(s.levels, checked(s, s.out.columns[edge]), level);
        }
        going = grid_any(barrier, found);
    }
}

template <typename Offset> static void run(const uw_job *job) { launch_searches(job, bfs_push<Offset>); }

RUNG(bfs_push) = {
    .name = "push",
    .idea = "a thread per vertex pushes its level along its edges",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .scratch_bytes = only_counters,
    .launch = EACH_OFFSET(run),
};
