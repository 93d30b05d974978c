#include "harness/timing.h"

#include "harness/gpu.h"
#include "harness/problem.h"

#include <stdlib.h>
#include <unistd.h>

enum { BRIEF_REPLAYS = 3, MOST_QUICK_SETS = 16 };
enum { CACHES_OF_DATA = 3, MOST_SETS = 512, MOST_CALLS = 1024, REPLAYS = 7 };
#define REST_SECONDS 0.3
#define GRAPH_MICROSECONDS 4000.0 /* long enough to drown the graph's own launch */
#define BRIEF_GRAPH_MICROSECONDS 1000.0
#define SLOW_MICROSECONDS 20000.0
#define DWARFS_LOADING_MICROSECONDS 1e6

static stopwatch allocate_sets(trial *t, int most) {
    double wanted =
        ceil(CACHES_OF_DATA * (double)describe_gpu().l2_bytes / fmax(bytes_moved(&t->problem), 1));
    int sets = (int)fmin(wanted, most);
    stopwatch w = {t, allocate(sets, sizeof *w.sets), 1};
    w.sets[0] = t->set;
    while (w.set_count < sets && allocate_set(&t->problem, &w.sets[w.set_count])) w.set_count++;
    return w;
}

stopwatch open_stopwatch(trial *t) {
    stopwatch w = allocate_sets(t, MOST_SETS);
    for (int i = 1; i < w.set_count; i++) fill_set(&t->problem, &w.sets[i], i);
    return w;
}

stopwatch open_quick_stopwatch(trial *t) {
    stopwatch w = allocate_sets(t, MOST_QUICK_SETS);
    w.is_brief = true;
    reset_trial(t);
    for (int i = 1; i < w.set_count; i++)
        for (int tensor = 0; tensor < UW_MAX_TENSORS; tensor++) {
            storage from = t->set.storages[tensor];
            if (!from.bytes) continue;
            insist(cudaMemcpy(w.sets[i].storages[tensor].bytes, from.bytes, from.count * from.element_size,
                              cudaMemcpyDefault),
                   "copying a tensor");
        }
    return w;
}

void close_stopwatch(stopwatch *w) {
    for (int i = 1; i < w->set_count; i++) free_set(&w->sets[i]);
    free(w->sets);
}

typedef struct {
    cudaEvent_t start, stop;
    cudaStream_t stream;
} lap;

static lap start_lap(cudaStream_t stream) {
    lap l = {.stream = stream};
    insist(cudaEventCreate(&l.start), "making an event");
    insist(cudaEventCreate(&l.stop), "making an event");
    cudaEventRecord(l.start, stream);
    return l;
}

static double finish_lap(lap l) {
    float milliseconds = 0;
    cudaEventRecord(l.stop, l.stream);
    insist(cudaEventSynchronize(l.stop), "running what is timed");
    insist(cudaEventElapsedTime(&milliseconds, l.start, l.stop), "reading the clock");
    cudaEventDestroy(l.start);
    cudaEventDestroy(l.stop);
    return 1000.0 * milliseconds;
}

/* Of one replay of the graph, or without one, of one direct call. */
static double microseconds_of(stopwatch *w, contender c, cudaGraphExec_t graph) {
    lap l = start_lap(c.stream);
    if (graph)
        insist(cudaGraphLaunch(graph, c.stream), "launching a graph");
    else
        c.enqueue(c.state, &w->trial->problem,
                  w->sets[0].tensors); /* a failure leaves poison for the judge */
    return finish_lap(l);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, int count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

/* Dense arithmetic runs a GPU into its power limit within a tenth of a second, and the clocks then drop for a
 * while. Without a rest, whoever went first would win. */
double rest_seconds(const problem *p) {
    enum { HOT_FLOPS_PER_BYTE = 10 };
    return p->spec->cost(p).flops > HOT_FLOPS_PER_BYTE * bytes_moved(p) ? REST_SECONDS : 0;
}

static verdict time_call(stopwatch *w, contender c, double *microseconds) {
    for (int call = 0; call < 2; call++) { /* the first loads the kernels and grows the workspace */
        reset_trial(w->trial);
        *microseconds = microseconds_of(w, c, NULL);
        bool too_slow_for_a_graph = *microseconds * fmin(w->set_count, 100) > SLOW_MICROSECONDS;
        if (call ? too_slow_for_a_graph : *microseconds > DWARFS_LOADING_MICROSECONDS)
            return judge_trial(w->trial, c.stream);
    }

    double length = w->is_brief ? BRIEF_GRAPH_MICROSECONDS : GRAPH_MICROSECONDS;
    int replays = w->is_brief ? BRIEF_REPLAYS : REPLAYS;
    int rounds = (int)ceil(fmin(length / *microseconds, MOST_CALLS) / w->set_count);
    int calls = rounds * w->set_count;
    cudaGraphExec_t graph;
    verdict captured = capture_calls(c, &w->trial->problem, w->sets, w->set_count, calls, &graph);
    if (!graph) return captured;
    reset_trial(w->trial);
    if (!w->is_brief) usleep((useconds_t)(1e6 * rest_seconds(&w->trial->problem)));
    microseconds_of(w, c, graph);
    double times[REPLAYS];
    for (int i = 0; i < replays; i++) times[i] = microseconds_of(w, c, graph) / calls;
    cudaGraphExecDestroy(graph);
    *microseconds = median_of(times, replays);
    return judge_trial(w->trial, c.stream);
}

verdict time_contender(stopwatch *w, contender c, double *microseconds) {
    const problem *p = &w->trial->problem;
    verdict v = time_call(w, c, microseconds);
    *microseconds /= fmax(p->spec->cost(p).jobs, 1);
    return v;
}

/* By reading other data. Writing it would leave dirty lines, for the next kernel to pay for. */
static void empty_l2(void) {
    static const recipe poison = {POISON};
    static storage ballast = {.element_size = sizeof(element)};
    gpu_facts gpu = describe_gpu();
    if (!ballast.bytes) {
        ballast.count = MOST_ON_HOST + (int64_t)(2 * gpu.l2_bytes / sizeof(element));
        insist(cudaMalloc((void **)&ballast.bytes, ballast.count * sizeof(element)), "allocating ballast");
        fill_storage(ballast, &poison);
    }
    if (!in_simulator() && gpu.architecture >= 80) /* lines can be pinned there */
        insist(cudaCtxResetPersistingL2Cache(), "unpinning L2");
    count_changes(ballast, &poison);
}

verdict time_cold_call(trial *t, contender c, double *microseconds) {
    reset_trial(t);
    empty_l2();
    lap l = start_lap(c.stream);
    const char *failure = c.enqueue(c.state, &t->problem, t->set.tensors);
    if (cudaDeviceSynchronize() == cudaSuccess) *microseconds = finish_lap(l);
    return judge_call(t, c.stream, failure);
}

bool wants_another_cold_call(const double *microseconds, int count) {
    return count == 0 || (count < COLD_CALLS && microseconds[0] <= SLOW_MICROSECONDS);
}
