/* What a call costs the host beyond its launches. This program defines the runtime's launch functions itself,
 * as ones that only count, so what is left to time is the library's checking, choosing and preparing. */
#include "harness/gpu.h"
#include "harness/problem.h"
#include "harness/rungs.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 5000, REPEATS = 7 };

static long launches;

__attribute__((visibility("default"))) cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config,
                                                                       const void *func, void **args) {
    (void)config, (void)func, (void)args;
    launches++;
    return cudaSuccess;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A call that is captured leaves nodes in the graph for the work that it did not send through uw_launch. */
static bool only_counts(const session *s, const problem *p, const tensor_set *set) {
    cudaGraph_t graph;
    size_t nodes = 0;
    insist(cudaStreamBeginCapture(s->stream, cudaStreamCaptureModeRelaxed), "starting a capture");
    uw_status status = uw_call(s->ctx, p->op, set->tensors, p->options);
    insist(cudaStreamEndCapture(s->stream, &graph), "ending a capture");
    insist(cudaGraphGetNodes(graph, NULL, &nodes), "counting a graph's nodes");
    cudaGraphDestroy(graph);
    if (status != UW_OK) {
        fprintf(stderr, "%s: %s\n", p->name, uw_error_message());
        exit(EXIT_FAILURE);
    }
    return nodes == 0;
}

static bool measure(const problem *p, void *state) {
    const session *s = state;
    tensor_set set;
    if (!allocate_set(p, &set)) return true;
    if (!only_counts(s, p, &set)) {
        printf("# left out, as it does not launch through uw_launch alone: %s %s\n", p->op->name, p->name);
        free_set(&set);
        return true;
    }
    double best = INFINITY;
    launches = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = seconds();
        for (int call = 0; call < CALLS; call++) uw_call(s->ctx, p->op, set.tensors, p->options);
        best = fmin(best, (seconds() - start) / CALLS);
    }
    printf("%s\t%s\t%ld\t%.3f\n", p->op->name, p->name, launches / CALLS / REPEATS, 1e6 * best);
    free_set(&set);
    return true;
}

int main(void) {
    session s;
    if (open_session(&s) != UW_OK) {
        fprintf(stderr, "%s\n", uw_error_message());
        return EXIT_FAILURE;
    }
    printf("# Host time of uw_call without its launches: the best of %d runs of %d calls\n", REPEATS, CALLS);
    puts("op\tcase\tlaunches\tus");
    for (int i = 0; uw_op_at(i); i++) for_each_case(uw_op_at(i), 1 << SCOREBOARD, measure, &s);
    close_session(&s);
    return EXIT_SUCCESS;
}
