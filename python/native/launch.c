/* A call on the arrays of any library: that library allocates the outputs and the workspace. */
#include "native.h"

#include <string.h>

enum { WORKSPACE_ALIGNMENT = 256 };

/* The capsule is not marked as consumed, so its own destructor gives the array back. */
static const DLTensor *tensor_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return &((DLManagedTensor *)PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor;
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const versioned_tensor *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        if (versioned->major == EXCHANGE_MAJOR_VERSION) return &versioned->tensor;
    }
    PyErr_Format(PyExc_BufferError, "__dlpack__ gave %R; expected an unused capsule of DLPack 0 or 1",
                 capsule);
    return NULL;
}

static bool look_at(const array_library *library, PyObject *array, DLTensor *tensor) {
    if (library->exchange) return library->exchange->view(array, tensor) == 0;
    PyObject *capsule = PyObject_CallFunctionObjArgs(library->export, array, NULL);
    const DLTensor *found =
        capsule && PyList_Append(library->capsules, capsule) == 0 ? tensor_in(capsule) : NULL;
    if (found) *tensor = *found;
    Py_XDECREF(capsule);
    return found != NULL;
}

/* The last tuple made, since the next call usually wants the same. */
typedef struct {
    PyObject *tuple;
    int count;
    int64_t values[UW_MAX_RANK];
} recent_tuple;

static PyObject *tuple_like(recent_tuple *recent, const int64_t *values, int count) {
    size_t bytes = count * sizeof *values;
    if (!recent->tuple || recent->count != count || memcmp(recent->values, values, bytes) != 0) {
        PyObject *fresh = tuple_of(values, count); /* may collect garbage, and so let other threads in */
        Py_XDECREF(recent->tuple);
        recent->tuple = fresh;
        recent->count = count;
        memcpy(recent->values, values, bytes);
    }
    return Py_XNewRef(recent->tuple);
}

/* Gives `tensor` memory, and returns the array that owns it. Only PyTorch heeds the strides asked for. */
static PyObject *allocate(const array_library *library, uw_tensor *tensor) {
    static recent_tuple recent_shape, recent_strides;
    PyObject *shape = tuple_like(&recent_shape, tensor->shape, tensor->rank);
    PyObject *strides = shape ? tuple_like(&recent_strides, tensor->strides, tensor->rank) : NULL;
    PyObject *dtype = strides ? PyTuple_GetItem(library->dtypes, tensor->dtype) : NULL;
    PyObject *array =
        dtype ? PyObject_CallFunctionObjArgs(library->allocate, shape, strides, dtype, NULL) : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(strides);
    DLTensor view;
    if (array && look_at(library, array, &view)) {
        *tensor = uw_from_dlpack(&view);
        return array;
    }
    Py_XDECREF(array);
    return NULL;
}

static uw_status call_with(uw_context *ctx, const request *call, void *workspace, size_t bytes) {
    uw_status status = uw_context_force_rung(ctx, call->rung);
    if (status == UW_OK) status = uw_context_set_workspace(ctx, workspace, bytes);
    return status == UW_OK ? uw_call(ctx, call->op, call->tensors, call->options) : status;
}

/* Most calls need no workspace, so trying with an empty one is quicker than planning. A real one is released
 * as soon as the work is enqueued, which an allocator that follows the stream allows. */
static bool enqueue(request *call, const array_library *library) {
    static _Alignas(WORKSPACE_ALIGNMENT) char empty;
    uw_context *ctx = context_for(call->device, call->stream);
    if (!ctx || !succeeded(uw_context_poll(ctx))) return false;
    if (call->prepared) return succeeded(call_prepared(ctx, call));
    uw_status status = call_with(ctx, call, &empty, 0);
    if (status != UW_OUT_OF_MEMORY) return succeeded(status);

    uw_plan plan;
    if (!succeeded(uw_plan_call(ctx, call->op, call->tensors, call->options, &plan))) return false;
    uw_tensor bytes = uw_vector(NULL, UW_U8, (int64_t)plan.workspace_bytes + WORKSPACE_ALIGNMENT);
    PyObject *workspace = allocate(library, &bytes); /* other threads may use the context meanwhile */
    if (!workspace) return false;
    char *aligned = (char *)bytes.data + -(uintptr_t)bytes.data % WORKSPACE_ALIGNMENT;
    bool enqueued = succeeded(call_with(ctx, call, aligned, plan.workspace_bytes));
    Py_DECREF(workspace);
    return enqueued;
}

static PyObject *allocate_outputs(request *call, const array_library *library) {
    if (call->op->output_count == 1) return allocate(library, &call->tensors[0]);
    PyObject *outputs = PyTuple_New(call->op->output_count);
    for (int t = 0; outputs && t < call->op->output_count; t++) {
        PyObject *output = call->tensors[t].dtype ? allocate(library, &call->tensors[t]) : Py_NewRef(Py_None);
        if (!output || PyTuple_SetItem(outputs, t, output) != 0) Py_CLEAR(outputs);
    }
    return outputs;
}

/* Bit output_count + t of `unwanted` sends output t into the input that it updates. */
static void update_in_place(request *call) {
    for (int t = call->op->output_count; t < call->op->tensor_count; t++) {
        int output = call->op->tensors[t].updated_by;
        if (output && call->unwanted >> (call->op->output_count + output) & 1)
            call->tensors[output] = call->tensors[t];
    }
}

PyObject *launch(request *call, const array_library *library) {
    if (!infer_outputs(call)) return NULL;
    PyObject *outputs = allocate_outputs(call, library);
    update_in_place(call);
    if (outputs && !enqueue(call, library)) Py_CLEAR(outputs);
    return outputs;
}

static bool check_device(request *call, int t, DLDevice device) {
    const char *op = call->op->name, *name = call->op->tensors[t].name;
    if (device.device_type == kDLCPU)
        PyErr_Format(PyExc_ValueError, "%s: %s is on the CPU; expected GPU memory", op, name);
    else if (device.device_type != kDLCUDA && (int)device.device_type != MANAGED_CUDA_MEMORY)
        PyErr_Format(PyExc_ValueError, "%s: %s is on a device of DLPack type %d; expected a CUDA GPU", op,
                     name, (int)device.device_type);
    else if (call->device >= 0 && device.device_id != call->device)
        PyErr_Format(PyExc_ValueError, "%s: %s is on GPU %d; expected GPU %d, like the inputs before it", op,
                     name, device.device_id, call->device);
    call->device = device.device_id;
    return !PyErr_Occurred();
}

/* CuPy divides its strides in bytes as unsigned numbers, so a negative one arrives as a huge one. */
static void restore_signs(uw_tensor *tensor) {
    int64_t size = (int64_t)uw_dtype_size(tensor->dtype);
    for (int i = 0; size && i < UW_MAX_RANK; i++)
        tensor->strides[i] = (int64_t)((uint64_t)tensor->strides[i] * (uint64_t)size) / size;
}

static bool look_at_inputs(request *call, const array_library *library) {
    call->device = -1;
    for (int t = 0; t < call->op->tensor_count; t++) {
        if (!call->arrays[t]) continue;
        DLTensor view;
        if (!look_at(library, call->arrays[t], &view) || !check_device(call, t, view.device)) return false;
        call->tensors[t] = uw_from_dlpack(&view);
        restore_signs(&call->tensors[t]);
    }
    return true;
}

PyObject *run(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
    request call;
    array_library library = {0};
    unsigned long long stream;
    int must_wait;
    if (!read_request(&call, arguments + 1, count - 1) ||
        !PyArg_ParseTuple(arguments[0], "OOO!Kp", &library.export, &library.allocate, &PyTuple_Type,
                          &library.dtypes, &stream, &must_wait))
        return NULL;
    call.stream = (void *)(uintptr_t)stream; /* NOLINT(performance-no-int-to-ptr): Python holds it as one */
    library.capsules = PyList_New(0);
    PyObject *outputs = library.capsules && look_at_inputs(&call, &library) ? launch(&call, &library) : NULL;
    if (outputs && must_wait && !wait_for(call.device, call.stream)) Py_CLEAR(outputs);
    Py_XDECREF(library.capsules);
    return outputs;
}
