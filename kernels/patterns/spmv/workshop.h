/* Where a matrix is checked and converted, on the GPU. After one step fails the others do nothing, so a
 * conversion reads as a list of steps. */
#pragma once

#include "core/rung.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "core/op.h"

typedef struct {
    const uw_job *job;
    uw_prepared *kept;    /* owns the arrays of the format */
    uw_prepared borrowed; /* owns those that last only for the conversion */
    uw_context *ctx;      /* for other ops: the job's context has lent its workspace, and may force a rung */
    uw_status status;
} uw_workshop;

/* Runs the steps, waits for them, and frees what they borrowed. */
uw_status uw_in_workshop(const uw_job *job, uw_prepared *prepared, void (*steps)(uw_workshop *));

/* Zeroed device memory. */
void *uw_workshop_memory(uw_workshop *w, uw_prepared *owner, size_t bytes);

/* Copies in any direction, and waits. */
void uw_workshop_copy(uw_workshop *w, void *to, const void *from, size_t bytes);

/* Gives up, because the format does not suit the matrix. */
void uw_decline(uw_workshop *w, const char *why);

/* Turns `count` lengths, and a zero after them, into their starts and their total. Returns the total. */
int uw_starts_from_lengths(uw_workshop *w, int *lengths, int64_t count);

/* Sorts stably. Both pointers move to borrowed arrays. A payload has 4 bytes. */
void uw_sort_records(uw_workshop *w, uint64_t **keys, void **payloads, int64_t count);

/* Refuses a matrix with a bad offset or column, and names the first one. */
uw_status uw_inspect_csr(const uw_job *job);

#ifdef __cplusplus
}
#endif
