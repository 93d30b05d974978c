// So far every level looks at the whole graph, even if it reaches three vertices. Here the thread that claims
// a vertex appends it to a queue, and the next level's threads take a vertex each from there.
#include "vertex_queue.cuh"

template <typename Offset>
__global__ void __launch_bounds__(THREADS<Offset>, 1) bfs_frontier(search<Offset> s) {
    search_by_queue(
        s, [&](int vertex) { *reserve(s, 1) = vertex; }, [] {});
}

template <typename Offset> static void run(const uw_job *job) { launch_searches(job, bfs_frontier<Offset>); }

RUNG(bfs_frontier) = {
    .name = "frontier",
    .idea = "a queue of the last level's vertices, so a level costs only its own edges",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .scratch_bytes = vertex_queue_bytes,
    .launch = EACH_OFFSET(run),
};
