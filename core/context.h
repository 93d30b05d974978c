/* The inside of a context. */
#pragma once

#include "core/error.h"
#include "core/rung.h"

#include <cudaTypedefs.h>

enum {
    UW_WORKSPACE_ALIGNMENT = 256,
    UW_MAX_WORKSPACES = 64, /* each is at least twice the one before */
    UW_KNOWN_POINTERS = 64,
    UW_PREPARED_KERNELS = 64,
};

typedef struct {
    const void *kernel;
    size_t shared_bytes;   /* the most that it has opted in to */
    int resident_clusters; /* 0 until someone asks */
} uw_prepared_kernel;

enum { UW_MAX_OPS = 128 };

struct uw_context {
    int device;
    cudaStream_t stream;
    uw_gpu real_gpu, gpu;
    unsigned *counters;
    unsigned *bad_data;                      /* a flag for each of `ops_called` */
    const uw_op *ops_called[UW_MAX_OPS + 1]; /* ends with NULL */

    /* A captured graph may still point into an outgrown workspace, so all are kept. */
    void *workspaces[UW_MAX_WORKSPACES];
    int workspace_count;
    size_t workspace_bytes;
    void *lent;
    size_t lent_bytes;

    char forced_rung[32];
    const char *last_rung;
    uw_status launch_status; /* the first failure inside the running call's launchers */

    /* Answers from the runtime that cost too much to ask for on every call. */
    const void *known_pointers[UW_KNOWN_POINTERS];
    uw_prepared_kernel prepared[UW_PREPARED_KERNELS];
    PFN_cuTensorMapEncodeTiled_v12000 encode_tensor_map;
    PFN_cuTensorMapEncodeIm2col_v12000 encode_patch_map;
};

/* The slot of an address in one of the caches above. */
static inline size_t uw_slot_of(const void *address, size_t slots) {
    return ((uintptr_t)address * 0x9E3779B97F4A7C15U >> 40) % slots;
}

uw_status uw_check_context(const uw_context *ctx);

/* Keeps the first failure of the running call's launchers. False once there has been one. */
bool uw_going_well(const uw_job *job, cudaError_t error, const char *doing);

/* At least `bytes` of device memory, valid for the work of one call. */
uw_status uw_workspace(uw_context *ctx, size_t bytes, char **memory);

/* Refuses memory that kernels on the context's device cannot use. */
uw_status uw_check_device_memory(uw_context *ctx, const char *name, const void *pointer);

uw_status uw_make_bad_data_flags(uw_context *ctx);
unsigned *uw_bad_data_flag(uw_context *ctx, const uw_op *op);
