/* The extension module `upwarp._native`. It knows ops only by their descriptors, and arrays only by DLPack.
 * A function here that returns false or NULL has set a Python exception. */
#pragma once

#include <Python.h>

#include "exchange.h"

#include <upwarp.h>

/* One call. From Python it arrives as: the op's name, its inputs, its options, a rung's name or None,
 * and perhaps `unwanted`. */
typedef struct {
    const uw_op *op;
    PyObject *arrays[UW_MAX_TENSORS]; /* borrowed; NULL for outputs and for absent inputs */
    uw_tensor tensors[UW_MAX_TENSORS];
    double options[UW_MAX_OPTIONS];
    const char *rung;
    uw_prepared **prepared; /* or NULL */
    long unwanted;          /* bit t leaves out the optional output t; see also update_in_place */
    int device;
    void *stream;
} request;

/* How to reach the arrays of one library, such as PyTorch. */
typedef struct {
    PyObject *allocate;             /* (shape, strides, dtype) -> array */
    PyObject *dtypes;               /* the library's dtypes, in the order of uw_dtype */
    const exchange_table *exchange; /* the quick way to look at an array, or NULL */
    PyObject *export;               /* otherwise: array -> DLPack capsule */
    PyObject *capsules;             /* a list that keeps what `export` gave until the call ends */
} array_library;

/* request.c */
bool index_ops(void);
bool read_request(request *call, PyObject *const *arguments, Py_ssize_t count);
bool infer_outputs(request *call);
bool succeeded(uw_status status);
PyObject *tuple_of(const int64_t *values, int count);
bool read_description(PyObject *description, uw_tensor *tensor);

/* launch.c */
PyObject *launch(request *call, const array_library *library);

/* prepared.c */
uw_prepared **preparation_in(PyObject *given);
uw_status call_prepared(uw_context *ctx, const request *call);

/* contexts.c */
bool cuda_succeeded(int error, const char *doing);
bool enter_device(int device, int *previous);
uw_context *context_for(int device, void *stream);
bool wait_for(int device, void *stream);

/* The module's functions, which `_native.pyi` describes. */
typedef PyObject *module_function(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
module_function describe_library, infer;        /* describe.c */
module_function check_contexts;                 /* contexts.c */
module_function new_preparation;                /* prepared.c */
module_function run;                            /* launch.c */
module_function attach_torch, run_directly;     /* direct.c */
module_function allocate_buffer, export_buffer; /* buffer.c */

bool has_arguments(Py_ssize_t count, Py_ssize_t expected);
