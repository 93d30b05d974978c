// Pushing walks every edge, though most lead to vertices that already have a level. Here each vertex without
// one walks its incoming edges, and stops at the first that comes from the last level. Only its own thread
// writes to a vertex, so there are no atomics.
#include "bfs.cuh"

template <typename Offset> __global__ void __launch_bounds__(THREADS<Offset>, 1) bfs_pull(search<Offset> s) {
    grid_barrier barrier = {s.counters};
    volatile int *levels = s.levels;
    bool going = begin_search(s, barrier);
    for (int level = 1; going; level++) {
        bool found = false;
        for (int64_t vertex = thread_in_grid(); vertex < s.n; vertex += threads_in_grid()) {
            if (levels[vertex] != UNREACHED) continue;
            span<Offset> edges = edges_of(s.in, vertex);
            for (Offset edge = edges.begin; edge < edges.end; edge++) {
                int parent = checked(s, s.in.columns[edge]);
                if (parent == NOBODY || levels[parent] != level - 1) continue;
                levels[vertex] = level;
                found = true;
                break;
            }
        }
        going = grid_any(barrier, found);
    }
}

static const char *objection(const uw_job *job) {
    bool can_pull = job->options[SYMMETRIC] != 0 || uw_has_elements(&job->tensors[IN_OFFSETS]);
    return can_pull ? nullptr : "it needs incoming edges, or a symmetric graph";
}

template <typename Offset> static void run(const uw_job *job) { launch_searches(job, bfs_pull<Offset>); }

RUNG(bfs_pull) = {
    .name = "pull",
    .idea = "each unreached vertex looks for a parent, and stops at the first",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = objection,
    .scratch_bytes = only_counters,
    .launch = EACH_OFFSET(run),
};
