/* What can be known with no GPU: the descriptors, and the shapes of a call's outputs. */
#include "native.h"

typedef PyObject *item_maker(const void *source, int index);

static PyObject *tuple_from(item_maker *make, const void *source, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = make(source, i);
        if (!item || PyTuple_SetItem(tuple, i, item) != 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *describe_tensor(const void *tensors, int index) {
    const uw_tensor_info *tensor = (const uw_tensor_info *)tensors + index;
    return Py_BuildValue("sN", tensor->name, PyBool_FromLong(tensor->optional));
}

static PyObject *describe_choice(const void *option, int index) {
    return PyUnicode_FromString(((const uw_option_info *)option)->choices[index]);
}

static PyObject *describe_option(const void *options, int index) {
    static const char *const types[] = {[UW_OPTION_REAL] = "float",
                                        [UW_OPTION_INTEGER] = "int",
                                        [UW_OPTION_FLAG] = "bool",
                                        [UW_OPTION_CHOICE] = "str"};
    const uw_option_info *option = (const uw_option_info *)options + index;
    int choices = 0;
    while (option->choices && option->choices[choices]) choices++;
    return Py_BuildValue("ssdN", option->name, types[option->type], option->preset,
                         tuple_from(describe_choice, option, choices));
}

static PyObject *describe_rung(const void *op, int index) {
    uw_rung_info rung = uw_op_rung(op, index);
    return Py_BuildValue("ss", rung.name, rung.idea);
}

static PyObject *describe_op(const void *Py_UNUSED(source), int index) {
    const uw_op *op = uw_op_at(index);
    return Py_BuildValue("siNNN", op->name, op->output_count,
                         tuple_from(describe_tensor, op->tensors, op->tensor_count),
                         tuple_from(describe_option, op->options, op->option_count),
                         tuple_from(describe_rung, op, op->rung_count));
}

static PyObject *describe_dtype(const void *Py_UNUSED(source), int index) {
    return PyUnicode_FromString(uw_dtype_name((uw_dtype)index));
}

PyObject *describe_library(PyObject *Py_UNUSED(module), PyObject *const *Py_UNUSED(arguments),
                           Py_ssize_t count) {
    if (!has_arguments(count, 0)) return NULL;
    int ops = 0;
    while (uw_op_at(ops)) ops++;
    return Py_BuildValue("sNN", uw_version(), tuple_from(describe_dtype, NULL, UW_DTYPE_COUNT),
                         tuple_from(describe_op, NULL, ops));
}

static PyObject *describe_output(const void *tensors, int index) {
    const uw_tensor *tensor = (const uw_tensor *)tensors + index;
    return Py_BuildValue("iNN", (int)tensor->dtype, tuple_of(tensor->shape, tensor->rank),
                         tuple_of(tensor->strides, tensor->rank));
}

PyObject *infer(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
    request call;
    if (!read_request(&call, arguments, count)) return NULL;
    for (int t = 0; t < call.op->tensor_count; t++)
        if (call.arrays[t] && !read_description(call.arrays[t], &call.tensors[t])) return NULL;
    if (!infer_outputs(&call)) return NULL;
    return tuple_from(describe_output, call.tensors, call.op->output_count);
}
