/* The judge's side of a worker: starts it, asks it, and makes a result of its death or its silence. */
#include "cli/fields.h"
#include "cli/judge.h"
#include "cli/sim_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

/* Instructions for one warp. Enough for any sensible kernel at the judge's sizes, and soon spent by a loop.
 */
#define SIMULATOR_BUDGET "5000000"

bool has_verdict(json_t *result, const char *verdict) {
    return strcmp(text_field(result, "verdict"), verdict) == 0;
}

/* The worker's standard output. */
static int printed_file(void) {
    static int file = -1;
    if (file >= 0) return file;
    char *path = formatted("%s/printed", scratch_folder());
    file = open(path, O_CREAT | O_RDWR | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) refuse("cannot make %s: %s", path, strerror(errno));
    free(path);
    return file;
}

/* Where the simulator leaves its findings if the worker dies. The caller frees it. */
static char *last_report_path(void) { return formatted("%s/report.json", scratch_folder()); }

/* NULL if the worker is gone, or with errno EAGAIN, silent for too long. */
static json_t *receive(runner *r) {
    char *line = NULL;
    size_t capacity = 0;
    errno = 0;
    json_t *message = getline(&line, &capacity, r->channel) > 0 ? json_loads(line, 0, NULL) : NULL;
    free(line);
    return message;
}

static int end_worker(runner *r) {
    kill(r->worker, SIGKILL);
    int status = wait_for_program(r->worker);
    fclose(r->channel);
    r->worker = 0;
    exit_if_interrupted();
    return status;
}

void stop_worker(runner *r) {
    if (r->worker) end_worker(r);
}

static void start_worker(runner *r) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) refuse("cannot make a socket: %s", strerror(errno));
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    char *program = own_path(), *descriptor = formatted("%d", ends[1]), *report = last_report_path();
    unlink(report);
    setenv("UPWARP_SIM_REPORT", report, true);
    setenv("UPWARP_SIM_BUDGET", SIMULATOR_BUDGET, false);
    r->worker =
        start_program((char *[]){program, "judge", WORKER_FLAG, r->exercise.name,
                                 (char *)uw_dtype_name(r->exercise.dtype), r->module, descriptor, NULL},
                      printed_file());
    close(ends[1]);
    free(program);
    free(descriptor);
    free(report);

    r->channel = fdopen(ends[0], "r");
    json_t *ready = receive(r);
    if (!ready) refuse("the judge's worker did not start; its status was %d", end_worker(r));
    json_decref(ready);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){r->limit_seconds}, sizeof(struct timeval));
}

static json_t *result_of_loss(runner *r, bool timed_out) {
    int status = end_worker(r);
    char *why =
        timed_out ? formatted("one call was still running after %d s. If it does end, raise --limit",
                              r->limit_seconds)
        : status > STATUS_OF_SIGNAL
            ? formatted("the code that runs on the CPU died: %s%s", strsignal(status - STATUS_OF_SIGNAL),
                        status == STATUS_OF_SIGNAL + SIGSEGV
                            ? ". Only a kernel can follow a pointer to GPU memory"
                            : "")
            : formatted("the process exited with status %d before the answer was checked", status);
    json_t *result = json_pack("{ssss}", "verdict", timed_out ? "endless" : "crashed", "why", why);
    char *path = last_report_path();
    json_t *report = json_load_file(path, 0, NULL);
    if (report) json_object_update_new(result, report);
    free(path);
    free(why);
    return result;
}

/* Takes the start of what the solution printed, as ASCII, which JSON and terminals can always hold. */
static void move_printed_text(json_t *result) {
    char text[2000];
    ssize_t length = pread(printed_file(), text, sizeof text, 0);
    for (ssize_t i = 0; i < length; i++)
        if ((text[i] < ' ' || text[i] > '~') && text[i] != '\n' && text[i] != '\t') text[i] = '?';
    if (length > 0) json_object_set_new(result, "printed", json_stringn(text, length));
    if (ftruncate(printed_file(), 0) != 0) refuse("cannot empty a file: %s", strerror(errno));
}

json_t *call_solution(runner *r, const exercise_case *sizes, bool timed) {
    problem p;
    pose_exercise(&r->exercise, sizes, &p);
    progress("%s %s", p.op->name, p.name);
    if (!r->worker) start_worker(r);
    r->seed = scramble(r->seed + 1);
    const call_request request = {*sizes, r->seed, timed};
    send(fileno(r->channel), &request, sizeof request, MSG_NOSIGNAL);
    json_t *result = receive(r);
    if (!result) result = result_of_loss(r, errno == EAGAIN);
    if (has_verdict(result, "crashed") || has_verdict(result, "endless")) {
        stop_worker(r); /* after a fault, CUDA cannot be used again in that process */
        r->workers_lost++;
    }
    move_printed_text(result);

    json_t *named = json_object();
    for (int i = 0; i < p.rank; i++)
        json_object_set_new(named, p.spec->exercise.sizes[i], json_integer(p.shape[i]));
    json_object_update_new(result, json_pack("{soss*}", "sizes", named, "values", p.flavour));
    return result;
}
