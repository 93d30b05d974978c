/* upwarp port: holds a kernel from outside the library to an op's cases, reference and tolerance. */
#include "cli/ops.h"
#include "cli/peer_times.h"
#include "cli/port_worker.h"
#include "harness/peers.h"

#include <dlfcn.h>

typedef struct {
    const peer *module; /* NULL if the port is a worker's */
    port_worker worker;
    cudaStream_t stream;
    const char *only_case;
    bool timed;
    int passed, declined;
    json_t *failures, *rows;
} port;

static bool is_dense(const problem *p) {
    for (int t = 0; t < p->op->tensor_count; t++) {
        const uw_tensor *view = &p->tensors[t];
        uw_tensor dense = uw_dense(NULL, view->dtype, view->rank, view->shape);
        if (memcmp(view->strides, dense.strides, view->rank * sizeof *view->strides) != 0) return false;
        if (p->starts[t] * uw_dtype_size(view->dtype) % sizeof(element)) return false;
    }
    return !p->in_place;
}

static verdict run_module(const port *self, trial *t, double *microseconds) {
    reset_trial(t); /* `prepare` may read the inputs */
    prepared_peer ready = {self->module,
                           self->module->prepare(t->set.tensors, t->problem.options, self->stream, 0)};
    if (!ready.state) return (verdict){SKIPPED};
    verdict v = run_trial(t, peer_contender(&ready, self->stream));
    self->module->release(ready.state);
    if (v.outcome != PASSED || !microseconds) return v;
    stopwatch w = open_stopwatch(t);
    v = time_peer(&w, self->module, self->stream, microseconds);
    close_stopwatch(&w);
    return v;
}

static void record(port *self, const problem *p, verdict *v, double microseconds) {
    self->passed += v->outcome == PASSED;
    self->declined += v->outcome == SKIPPED;
    if (v->outcome == PASSED && self->timed)
        json_array_append_new(self->rows, json_pack("{sssf}", "case", p->name, "us", microseconds));
    if (v->outcome >= FAILED) {
        json_array_append_new(self->failures, json_pack("{ssss}", "case", p->name, "why", v->why));
        report_failure(p, "the port", v);
    }
    json_decref(v->report);
}

static bool try_case(const problem *p, void *state) {
    port *self = state;
    if (self->only_case && !strstr(p->name, self->only_case)) return true;
    progress("%s %s", p->op->name, p->name);
    verdict v = {SKIPPED};
    double microseconds = 0, *clock = self->timed ? &microseconds : NULL;
    if (self->module ? is_dense(p) : !p->from_graph) { /* our graph cannot capture another process */
        trial t;
        start_trial(&t, p);
        v = self->module ? run_module(self, &t, clock) : run_in_port_worker(&self->worker, &t, clock);
        close_trial(&t);
    }
    record(self, p, &v, microseconds);
    return true;
}

static const peer *load_module(const char *path) {
    char *absolute = realpath(path, NULL); /* or dlopen would look on the library path */
    const peer *module = load_peers(absolute ? absolute : path);
    if (!module) refuse("cannot load the port: %s", dlerror());
    free(absolute);
    return module;
}

static unsigned tiers_for(const port *self, const char *size) {
    static const char *const names[] = {[SMALL] = "small", [LARGE] = "large", NULL};
    if (self->timed) return 1 << SCOREBOARD;
    return 1U << (size ? pick_name("size", size, names) : SMALL);
}

static void print_outcome(const port *self, const char *op) {
    size_t i;
    json_t *row;
    json_array_foreach(self->rows, i, row) printf("%-34s %10.1f us\n", text_field(row, "case"), time_of(row));
    printf("%s: %d passed, %zu failed, %d declined\n", op, self->passed, json_array_size(self->failures),
           self->declined);
}

static int run(int argc, char **argv) {
    port self = {.failures = json_array(), .rows = json_array()};
    const char *shape = NULL, *dtype = NULL, *size = NULL;
    bool as_json = false;
    backend_wish wish = {0};
    const flag flags[] = {
        {"case", "TEXT", "only cases with this in their name", .value = &self.only_case},
        {"size", "small|large", "which of the op's cases; small by default", .value = &size},
        {"shape", "AxBx...", "one problem of this size, in place of the cases", .value = &shape},
        {"dtype", "NAME", "with --shape: by default f32, or the op's usual dtype", .value = &dtype},
        {"time", NULL, "time the scoreboard's cases, and check what was timed", .given = &self.timed},
        {"json", NULL, "print JSON", .given = &as_json},
        BACKEND_FLAGS(wish),
        {NULL}};
    op_arguments arguments = parse_op_arguments(&port_command, argc, argv, flags);
    char **worker = arguments.others.passed_on;
    bool has_worker = worker && *worker;
    if (arguments.others.count + has_worker != 1) refuse("expected one module, or a command after --");
    bool poses = dtype;
    for (int i = 0; i < arguments.op->option_count; i++) poses |= arguments.options[i] != NULL;
    if (poses && !shape) refuse("--dtype and the op's options go with --shape");
    if (self.timed && wish.simulator) refuse("the simulator has no clock");
    unsigned tiers = tiers_for(&self, size);
    wish.gpu |= self.timed;

    session s = start_session(wish);
    self.stream = s.stream;
    if (has_worker)
        self.worker = start_port_worker(worker);
    else
        self.module = load_module(arguments.others.items[0]);
    if (shape) {
        problem p = pose_problem(&arguments, dtype, shape);
        try_case(&p, &self);
    } else {
        for_each_case(arguments.op, tiers, try_case, &self);
    }
    if (has_worker) stop_port_worker(&self.worker);
    close_session(&s);

    progress("%s", "");
    if (as_json)
        print_json(json_pack("{sssisisOsO}", "op", arguments.op->name, "passed", self.passed, "declined",
                             self.declined, "failures", self.failures, "rows", self.rows));
    else
        print_outcome(&self, arguments.op->name);
    bool failed = json_array_size(self.failures) > 0;
    json_decref(self.failures);
    json_decref(self.rows);
    if (!failed && !self.passed) say("the port took none of these cases");
    return failed || !self.passed ? EXIT_CHECK_FAILED : 0;
}

const command port_command = {"port",
                              "Check or time a port of an op to another language",
                              "OP (MODULE.so | -- WORKER...) [options]",
                              "upwarp port gemm build/ports/cute-gemm.so",
                              run,
                              .passes_arguments_on = true};
