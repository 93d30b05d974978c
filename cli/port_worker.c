#include "cli/port_worker.h"

#include "cli/ops.h"
#include "cli/peer_times.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END };
enum { STORAGE_ALIGNMENT = 256 }; /* as cudaMalloc's */

port_worker start_port_worker(char **command_line) {
    int requests[2], replies[2];
    port_worker w = {.memory = memfd_create("tensors", 0)};
    if (w.memory < 0 || pipe2(requests, O_CLOEXEC) || pipe2(replies, O_CLOEXEC))
        refuse("cannot connect to a worker: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, requests[READ_END], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, replies[WRITE_END], STDOUT_FILENO);
    int error = posix_spawnp(&w.process, command_line[0], &actions, NULL, command_line, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) refuse("cannot start %s: %s", command_line[0], strerror(error));
    close(requests[READ_END]);
    close(replies[WRITE_END]);
    signal(SIGPIPE, SIG_IGN); /* a worker that has died shows as a missing reply */
    w.requests = fdopen(requests[WRITE_END], "w");
    w.replies = fdopen(replies[READ_END], "r");
    return w;
}

void stop_port_worker(port_worker *w) {
    fclose(w->requests);
    waitpid(w->process, NULL, 0);
    fclose(w->replies);
    close(w->memory);
}

static size_t bytes_of(storage s) { return s.count * s.element_size; }

/* Returns the bytes that all the storages take. */
static size_t place_storages(const tensor_set *set, size_t *places) {
    size_t end = 0;
    for (int i = 0; i < UW_MAX_TENSORS; i++) {
        places[i] = end;
        end += (bytes_of(set->storages[i]) / STORAGE_ALIGNMENT + 1) * STORAGE_ALIGNMENT;
    }
    return end;
}

static json_t *integers(const int64_t *values, int count) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++) json_array_append_new(array, json_integer(values[i]));
    return array;
}

static json_t *request_for(const port_worker *w, const problem *p, const size_t *places, bool timed) {
    json_t *request = problem_as_json(p), *tensors = json_object(), *changed = json_array();
    for (int i = 0; i < p->op->tensor_count; i++) {
        int owner = i == 0 ? p->in_place : i;
        const uw_tensor *view = &p->tensors[owner];
        if (view->dtype == UW_NO_DTYPE) continue;
        size_t first_byte = places[owner] + p->starts[owner] * uw_dtype_size(view->dtype);
        json_object_set_new(tensors, p->op->tensors[i].name,
                            json_pack("{sssososI}", "dtype", uw_dtype_name(view->dtype), "shape",
                                      integers(view->shape, view->rank), "strides",
                                      integers(view->strides, view->rank), "first_byte",
                                      (json_int_t)first_byte));
    }
    for (int i = 0; i < p->op->option_count; i++) {
        double preset = p->op->options[i].preset;
        if (isnan(preset) ? !isnan(p->options[i]) : p->options[i] != preset)
            json_array_append_new(changed, json_string(p->op->options[i].name));
    }
    json_object_update_new(request,
                           json_pack("{sososisbsb}", "tensors", tensors, "changed_options", changed, "memory",
                                     w->memory, "on_gpu", !in_simulator(), "timed", timed));
    return request;
}

/* Releases the request. */
static verdict ask(port_worker *w, json_t *request, double *microseconds) {
    json_dumpf(request, w->requests, JSON_COMPACT);
    json_decref(request);
    fputc('\n', w->requests);
    fflush(w->requests);
    json_t *reply = json_loadf(w->replies, JSON_DISABLE_EOF_CHECK, NULL);
    if (!reply) return verdict_of(CRASHED, "the worker ended without an answer");
    const char *declined = json_string_value(json_object_get(reply, "declined"));
    verdict v = declined ? verdict_of(SKIPPED, "%s", declined) : (verdict){PASSED};
    if (microseconds) *microseconds = time_of(reply);
    json_decref(reply);
    return v;
}

static void copy_storages(const tensor_set *set, char *shared, const size_t *places, bool to_worker) {
    for (int i = 0; i < UW_MAX_TENSORS; i++) {
        char *ours = set->storages[i].bytes, *theirs = shared + places[i];
        if (!ours) continue;
        insist(cudaMemcpy(to_worker ? theirs : ours, to_worker ? ours : theirs, bytes_of(set->storages[i]),
                          cudaMemcpyDefault),
               "sharing a tensor with the worker");
    }
}

verdict run_in_port_worker(port_worker *w, trial *t, double *microseconds) {
    size_t places[UW_MAX_TENSORS], bytes = place_storages(&t->set, places);
    char *shared = ftruncate(w->memory, (off_t)bytes)
                       ? MAP_FAILED
                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, w->memory, 0);
    if (shared == MAP_FAILED) refuse("cannot share %zu bytes with the worker: %s", bytes, strerror(errno));
    reset_trial(t);
    copy_storages(&t->set, shared, places, true);
    verdict v = ask(w, request_for(w, &t->problem, places, microseconds), microseconds);
    if (v.outcome == PASSED) copy_storages(&t->set, shared, places, false);
    munmap(shared, bytes);
    return v.outcome == PASSED ? judge_trial(t, NULL) : v;
}
