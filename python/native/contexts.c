/* One context for each stream of each device, since kernels on two streams must not share counters. The GIL
 * guards the list and the contexts. They are never destroyed: a captured graph may still use one. */
#include "native.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

typedef struct entry {
    struct entry *next;
    int device;
    void *stream;
    unsigned long thread; /* 0 unless the stream's handle means another stream in each thread */
    uw_context *ctx;
} entry;

static entry *entries; /* the last used comes first */

bool cuda_succeeded(int error, const char *doing) {
    if (error == cudaSuccess) return true;
    cudaGetLastError();
    PyErr_Format(error == cudaErrorMemoryAllocation ? PyExc_MemoryError : PyExc_RuntimeError,
                 "CUDA failed while %s: %s", doing, cudaGetErrorString(error));
    return false;
}

bool enter_device(int device, int *previous) {
    return cuda_succeeded(cudaGetDevice(previous), "looking for a GPU") &&
           cuda_succeeded(cudaSetDevice(device), "switching to the array's GPU");
}

static uw_context *add_entry(entry wanted) {
    int previous;
    if (!enter_device(wanted.device, &previous)) return NULL;
    bool made = succeeded(uw_context_create(&wanted.ctx, wanted.stream));
    cudaSetDevice(previous);
    if (!made) return NULL;
    entry *added = malloc(sizeof *added);
    if (!added) {
        uw_context_destroy(wanted.ctx);
        PyErr_NoMemory();
        return NULL;
    }
    *added = wanted;
    added->next = entries;
    entries = added;
    return added->ctx;
}

uw_context *context_for(int device, void *stream) {
    unsigned long thread = stream == cudaStreamPerThread ? PyThread_get_thread_ident() : 0;
    for (entry **link = &entries; *link; link = &(*link)->next) {
        entry *found = *link;
        if (found->device != device || found->stream != stream || found->thread != thread) continue;
        *link = found->next;
        found->next = entries;
        entries = found;
        return found->ctx;
    }
    return add_entry((entry){.device = device, .stream = stream, .thread = thread});
}

/* Other threads run while this one waits. A stream may be gone by now, so NULL waits for the whole device. */
static bool synchronise(int device, void *stream) {
    int previous;
    if (!enter_device(device, &previous)) return false;
    PyThreadState *thread = PyEval_SaveThread();
    cudaError_t error = stream ? cudaStreamSynchronize(stream) : cudaDeviceSynchronize();
    PyEval_RestoreThread(thread);
    cudaSetDevice(previous);
    return cuda_succeeded(error, "waiting for the GPU");
}

bool wait_for(int device, void *stream) {
    uw_context *ctx = context_for(device, stream);
    return ctx && synchronise(device, stream ? stream : cudaStreamLegacy) && succeeded(uw_context_poll(ctx));
}

PyObject *check_contexts(PyObject *Py_UNUSED(module), PyObject *const *Py_UNUSED(arguments),
                         Py_ssize_t count) {
    if (!has_arguments(count, 0)) return NULL;
    uint64_t devices = 0; /* gathered first, since other threads reorder the list during a wait */
    for (const entry *e = entries; e; e = e->next) devices |= UINT64_C(1) << e->device;
    for (int device = 0; devices; device++, devices >>= 1)
        if (devices & 1 && !synchronise(device, NULL)) return NULL;
    for (const entry *e = entries; e; e = e->next)
        if (!succeeded(uw_context_poll(e->ctx))) return NULL;
    Py_RETURN_NONE;
}
