/* MPI, for the start of a job and for messages between hosts. Three threads use it, each with a communicator
 * of its own: the program's, the one that runs a stream's host functions, and the watchdog. */
#include "apps/clock.h"
#include "apps/ranks/modules.h"

#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

static MPI_Comm program, streams, pulses;
static rank_place place;
static MPI_Request last_pulse = MPI_REQUEST_NULL;

static problem start(rank_place *found) {
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threading);
    if (threading != MPI_THREAD_MULTIPLE) return "this MPI lacks MPI_THREAD_MULTIPLE";
    MPI_Comm_rank(MPI_COMM_WORLD, &place.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place.size);
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, place.rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &place.rank_on_host);
    MPI_Comm_free(&host);
    MPI_Comm_dup(MPI_COMM_WORLD, &program);
    MPI_Comm_dup(MPI_COMM_WORLD, &streams);
    MPI_Comm_dup(MPI_COMM_WORLD, &pulses);
    *found = place;
    return NULL;
}

/* MPI_Wait spins, which would cost an idle server a core for each rank. This spins only at first. */
static void doze_until_done(MPI_Request request) {
    const double spinning_seconds = 0.005;
    const int nap_microseconds = 500;
    double start = seconds_now();
    for (int done; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE), !done;)
        if (seconds_now() - start < spinning_seconds)
            sched_yield();
        else
            usleep(nap_microseconds);
}

static void wait_for(MPI_Request *request) {
    doze_until_done(*request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static MPI_Comm communicator(channel which) { return which == FOR_STREAMS ? streams : program; }

static void broadcast(channel which, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += INT_MAX) {
        MPI_Request request;
        int piece = bytes - done < INT_MAX ? (int)(bytes - done) : INT_MAX;
        MPI_Ibcast((char *)data + done, piece, MPI_BYTE, 0, communicator(which), &request);
        wait_for(&request);
    }
}

static void all_gather(channel which, void *all, int bytes) {
    MPI_Request request;
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all, bytes, MPI_BYTE, communicator(which), &request);
    wait_for(&request);
}

static void sum(channel which, float *values, int count) {
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, communicator(which), &request);
    wait_for(&request);
}

/* A pulse is an empty message, and its tag says which kind. */
static bool send_pulse(pulse kind) {
    int taken;
    MPI_Test(&last_pulse, &taken, MPI_STATUS_IGNORE);
    if (taken) MPI_Issend(NULL, 0, MPI_BYTE, (place.rank + 1) % place.size, (int)kind, pulses, &last_pulse);
    return taken;
}

static pulse take_pulse(void) {
    int arrived;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, pulses, &arrived, &status);
    if (!arrived) return PULSE_NONE;
    MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, pulses, MPI_STATUS_IGNORE);
    return (pulse)status.MPI_TAG;
}

static void finish(void) {
    doze_until_done(last_pulse);
    MPI_Request_free(&last_pulse);
    MPI_Finalize();
}

static void abort_job(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

EXPORTED const mpi_module upwarp_module = {start,      finish, abort_job,  broadcast,
                                           all_gather, sum,    send_pulse, take_pulse};
