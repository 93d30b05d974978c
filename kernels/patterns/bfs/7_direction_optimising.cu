// However well it is shared out, a push walks every edge. In a social graph two or three levels hold nearly
// all of them, and in those a pull finds a parent within a few tries. So each level goes the cheaper way, as
// in Beamer, Asanovic and Patterson's search. Without incoming edges it can only push.
#include "bitmap_pull.cuh"

template <typename Offset>
__global__ void __launch_bounds__(THREADS<Offset>, 1)
    bfs_direction_optimising(search<Offset> s, edge_queue<Offset> queue) {
    progress<Offset> now = begin_search(s, queue);
    Offset left = s.out.edges;
    while (now.edges > 0) {
        if (should_pull(s, now.edges, left)) pull_levels(s, queue, now, left);
        if (now.edges > 0) push_level(s, queue, now);
    }
}

template <typename Offset> static void run(const uw_job *job) {
    launch_searches(job, bfs_direction_optimising<Offset>, edge_queue_of<Offset>(job));
}

RUNG(bfs_direction_optimising) = {
    .name = "direction_optimising",
    .idea = "push small frontiers, and pull large ones over a bitmap",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_for_a_tail,
    .scratch_bytes = edge_queue_bytes,
    .launch = EACH_OFFSET(run),
};
