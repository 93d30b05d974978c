// A queue of vertices still leaves a hub's edges to one thread. Here the queue holds runs of edges, and each
// warp takes an equal share of the frontier's edges, whoever they belong to. A bitmap, 32 times smaller than
// the levels, says who has been visited.
#include "edge_queue.cuh"

template <typename Offset>
__global__ void __launch_bounds__(THREADS<Offset>, 1)
    bfs_balanced(search<Offset> s, edge_queue<Offset> queue) {
    progress<Offset> now = begin_search(s, queue);
    while (now.edges > 0) push_level(s, queue, now);
}

template <typename Offset> static void run(const uw_job *job) {
    launch_searches(job, bfs_balanced<Offset>, edge_queue_of<Offset>(job));
}

RUNG(bfs_balanced) = {
    .name = "balanced",
    .idea = "each warp takes an equal share of the frontier's edges",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_for_a_tail,
    .scratch_bytes = edge_queue_bytes,
    .launch = EACH_OFFSET(run),
};
