/* A context carries the device, the stream and the workspace. Use one per thread and stream. */
#ifndef UPWARP_CONTEXT_H
#define UPWARP_CONTEXT_H

#include "status.h"

#include <stddef.h>

typedef struct uw_context uw_context;

/** Makes a context on the current device. `stream` is a cudaStream_t, or NULL for the default stream. */
UW_API uw_status uw_context_create(uw_context **ctx, void *stream);

/** Frees the context and every workspace that it allocated. Graphs captured with it must not run again. */
UW_API void uw_context_destroy(uw_context *ctx);

/** Waits for the context's stream, and reports any failure of the work on it. Bad data that a kernel met,
 * such as an index out of range, is reported once, as UW_INVALID_ARGUMENT. */
UW_API uw_status uw_context_check(uw_context *ctx);

/** Reports the bad data that kernels have met so far, without waiting for the rest. */
UW_API uw_status uw_context_poll(uw_context *ctx);

/** Lends the context device memory, aligned to 256 bytes, so that calls allocate nothing. `uw_plan_call`
 * tells how much a call needs. NULL returns to the context's own workspace, which grows on demand. */
UW_API uw_status uw_context_set_workspace(uw_context *ctx, void *memory, size_t bytes);

/** Makes later calls use the rung of this name. NULL returns the choice to the library. */
UW_API uw_status uw_context_force_rung(uw_context *ctx, const char *rung);

/** The rung that the last successful call ran, or NULL if its output was empty. */
UW_API const char *uw_context_last_rung(const uw_context *ctx);

/** Chooses and launches rungs as on another architecture (75, 80, 86, 89, 90, 100 or 120), within that one's
 * limits. This GPU must be able to run what that one would get. */
UW_API uw_status uw_context_choose_as(uw_context *ctx, int architecture);

#endif
