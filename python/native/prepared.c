/* A preparation stands in a call in place of a rung's name. The first call fills it, and later ones use it.
 */
#include "native.h"

#include <stdlib.h>

static const char NAME[] = "upwarp.preparation";

static void destroy(PyObject *capsule) {
    uw_prepared **slot = PyCapsule_GetPointer(capsule, NAME);
    uw_prepared_destroy(*slot);
    free((void *)slot);
}

PyObject *new_preparation(PyObject *Py_UNUSED(module), PyObject *const *Py_UNUSED(arguments),
                          Py_ssize_t count) {
    if (!has_arguments(count, 0)) return NULL;
    void *slot = calloc(1, sizeof(uw_prepared *));
    PyObject *capsule = slot ? PyCapsule_New(slot, NAME, destroy) : PyErr_NoMemory();
    if (!capsule) free(slot);
    return capsule;
}

uw_prepared **preparation_in(PyObject *given) {
    return PyCapsule_IsValid(given, NAME) ? PyCapsule_GetPointer(given, NAME) : NULL;
}

/* It uses the context's own workspace, since what a prepared call needs depends on views yet to come. */
uw_status call_prepared(uw_context *ctx, const request *call) {
    uw_status status = uw_context_force_rung(ctx, NULL);
    if (status == UW_OK) status = uw_context_set_workspace(ctx, NULL, 0);
    if (status == UW_OK && !*call->prepared)
        status = uw_prepare(ctx, call->op, call->tensors, call->options, call->prepared);
    return status == UW_OK ? uw_call_prepared(ctx, *call->prepared, call->tensors) : status;
}
