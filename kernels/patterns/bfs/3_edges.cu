// With a thread for each vertex, the whole grid waits for the thread that has a hub. Here a thread takes an
// edge, so all have the same work. It must know where its edge starts, which CSR does not say: the kernel
// first writes that down, as COO's array of rows.
#include "bfs.cuh"

// The last vertex whose edges begin at or before `edge`.
template <typename Offset> DEVICE int start_of(const search<Offset> &s, Offset edge) {
    int low = 0, high = s.n;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        (s.out.offsets[middle] <= edge ? low : high) = middle;
    }
    return low;
}

template <typename Offset> __global__ void __launch_bounds__(THREADS<Offset>, 1) bfs_edges(search<Offset> s) {
    grid_barrier barrier = {s.counters};
    volatile int *levels = s.levels;
    int *rows = (int *)s.scratch; // a thread reads only those that it wrote
    if (!begin_search(s, barrier)) return;
    Offset first = s.out.offsets[0] + thread_in_grid(), end = s.out.offsets[s.n];
    for (Offset edge = first; edge < end; edge += threads_in_grid()) rows[edge] = start_of(s, edge);

    for (int level = 1;; level++) {
        bool found = false;
        for (Offset edge = first; edge < end; edge += threads_in_grid())
            if (levels[rows[edge]] == level - 1)
                found |= claim(s.levels, checked(s, s.out.columns[edge]), level);
        if (!grid_any(barrier, found)) return;
    }
}

static size_t scratch_bytes(const uw_job *job) { return COUNTER_BYTES + edges_of(job) * sizeof(int); }

template <typename Offset> static void run(const uw_job *job) { launch_searches(job, bfs_edges<Offset>); }

RUNG(bfs_edges) = {
    .name = "edges",
    .idea = "a thread per edge, so a hub is shared out",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_OFFSET(run),
};
