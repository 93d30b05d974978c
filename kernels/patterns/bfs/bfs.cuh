// What all the rungs share: the graph, the start of a search, and its launch. Each rung is one kernel that
// loops over the levels, with a barrier across the grid after each.
#pragma once

#include "bfs.h"
#include "device/grid_barrier.cuh"
#include "device/reduce.cuh"
#include "device/scan.cuh"

// One block for each SM, since a barrier costs more with more blocks. Wide offsets need more registers a
// thread.
template <typename Offset> constexpr int THREADS = sizeof(Offset) == 4 ? 1024 : 512;
constexpr int NOBODY = -1;

// Offsets are read as unsigned, so a negative one is simply too large.
template <typename Offset> struct span {
    Offset begin, end;
    __device__ Offset length() const { return end - begin; }
};

template <typename Offset> struct adjacency {
    const Offset *offsets;
    const int *columns;
    Offset edges; // the length of `columns`
};

template <typename Offset> struct search {
    adjacency<Offset> out, in; // `in` is `out` if the graph is symmetric, and otherwise may be all zeros
    bool is_symmetric;
    int n;
    int *levels;
    const int *source_in_memory; // or NULL
    int source;
    uint64_t *counters; // zero at the launch: the barrier's, then as many for the rung
    void *scratch;
    unsigned *bad_data;
};

template <typename Offset> DEVICE span<Offset> edges_of(adjacency<Offset> graph, int vertex) {
    if (vertex == NOBODY) return {};
    return {__ldg(graph.offsets + vertex), __ldg(graph.offsets + vertex + 1)};
}

// The vertex that a column names, or NOBODY.
template <typename Offset> DEVICE int checked(const search<Offset> &s, int column) {
    if ((unsigned)column < (unsigned)s.n) return column;
    report_bad_data(s.bad_data, UW_BAD_INDEX);
    return NOBODY;
}

template <typename Offset> DEVICE int source_of(const search<Offset> &s) {
    return checked(s, s.source_in_memory ? *s.source_in_memory : s.source);
}

// Calls `visit(vertex, edges)` for every vertex, by whole warps: a lane past the last vertex has no edges.
// Returns whether this thread met offsets that descend or overshoot.
template <typename Offset, typename Visit> DEVICE bool inspect(adjacency<Offset> graph, int n, Visit visit) {
    constexpr int BATCH = 8; // loads in flight
    unsigned stride = threads_in_grid(), lane = threadIdx.x % WARP;
    bool bad = false;
    for (unsigned first = thread_in_grid(); first - lane < n; first += BATCH * stride) {
        span<Offset> edges[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            edges[i] = edges_of(graph, first + i * stride < n ? int(first + i * stride) : NOBODY);
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            bad |= edges[i].begin > edges[i].end || edges[i].end > graph.edges;
            if (first + i * stride - lane < n) visit(first + i * stride, edges[i]);
        }
    }
    return bad;
}

// Sets the source's level to 0 and the others to UNREACHED, and checks every offset, so that later code can
// trust them. False if there is nothing to search. `also` is a visitor for `inspect`.
template <typename Offset, typename Visit>
DEVICE bool begin_search(const search<Offset> &s, grid_barrier &barrier, int source, Visit also) {
    bool bad = inspect(s.out, s.n, [&](unsigned vertex, span<Offset> edges) {
        if (vertex < s.n) s.levels[vertex] = vertex == source ? 0 : UNREACHED;
        also(vertex, edges);
    });
    if (s.in.offsets && s.in.offsets != s.out.offsets)
        bad |= inspect(s.in, s.n, [](unsigned, span<Offset>) {});
    if (bad) report_bad_data(s.bad_data, UW_BAD_OFFSETS);
    return !grid_any(barrier, bad) && source != NOBODY;
}

template <typename Offset> DEVICE bool begin_search(const search<Offset> &s, grid_barrier &barrier) {
    return begin_search(s, barrier, source_of(s), [](unsigned, span<Offset>) {});
}

// True for the one thread that gives `vertex` its level. Looking first spares most of the atomics.
DEVICE bool claim(int *levels, int vertex, int level) {
    return vertex != NOBODY && ((volatile int *)levels)[vertex] == UNREACHED &&
           atomicCAS(&levels[vertex], UNREACHED, level) == UNREACHED;
}

constexpr size_t COUNTER_BYTES = 256;

static inline int64_t vertices_of(const uw_job *job) { return job->tensors[LEVELS].shape[1]; }
static inline int64_t edges_of(const uw_job *job) { return job->tensors[COLUMNS].shape[0]; }
static inline size_t only_counters(const uw_job *) { return COUNTER_BYTES; }

template <typename Offset>
static adjacency<Offset> adjacency_of(const uw_job *job, int offsets, int columns) {
    if (job->tensors[offsets].dtype == UW_NO_DTYPE) return {};
    return {data<Offset>(job, offsets), data<int>(job, columns), (Offset)job->tensors[columns].shape[0]};
}

// Runs the searches one after another, each with the whole GPU.
template <typename Offset, typename... Others>
static void launch_searches(const uw_job *job, void (*kernel)(search<Offset>, Others...), Others... others) {
    constexpr int WORK_PER_THREAD = 8; // vertices and edges; a small graph gets a small grid
    search<Offset> s = {.out = adjacency_of<Offset>(job, OFFSETS, COLUMNS),
                        .in = adjacency_of<Offset>(job, IN_OFFSETS, IN_COLUMNS),
                        .is_symmetric = job->options[SYMMETRIC] != 0,
                        .n = (int)vertices_of(job),
                        .source = (int)job->options[SOURCE],
                        .counters = (uint64_t *)job->scratch,
                        .scratch = (char *)job->scratch + COUNTER_BYTES,
                        .bad_data = job->bad_data};
    if (s.is_symmetric) s.in = s.out;
    int64_t wanted = ceil_div(s.n + edges_of(job), WORK_PER_THREAD);
    int threads = max(WARP, power_of_two_for(ceil_div(wanted, job->gpu.sms), THREADS<Offset>));
    uw_grid grid = {min(ceil_div(wanted, threads), (int64_t)job->gpu.sms), dim3(threads)};
    for (int64_t i = 0; i < job->tensors[LEVELS].shape[0]; i++) {
        s.levels = data<int>(job, LEVELS) + i * s.n;
        if (uw_has_elements(&job->tensors[SOURCES])) s.source_in_memory = data<int>(job, SOURCES) + i;
        uw_zero(job, s.counters, 2 * TURNS);
        launch_together(job, kernel, grid, s, others...);
    }
}

#define ALL_DENSE                                                                                            \
    { UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE }

// A rung's `launch` table, for offsets in i32 and i64.
#define EACH_OFFSET(run)                                                                                     \
    { nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, run<uint32_t>, run<uint64_t> }
