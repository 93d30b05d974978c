/* Python's arguments into C's, and C's statuses into Python's exceptions. */
#include "native.h"

#include <math.h>

static PyObject *op_positions; /* name -> position; a hash lookup stays quick as the list of ops grows */

bool index_ops(void) {
    op_positions = PyDict_New();
    bool filled = op_positions != NULL;
    for (int i = 0; filled && uw_op_at(i); i++) {
        PyObject *position = PyLong_FromLong(i);
        filled = position && PyDict_SetItemString(op_positions, uw_op_at(i)->name, position) == 0;
        Py_XDECREF(position);
    }
    return filled;
}

bool succeeded(uw_status status) {
    if (status == UW_OK) return true;
    PyObject *type = status == UW_INVALID_ARGUMENT ? PyExc_ValueError
                     : status == UW_UNSUPPORTED    ? PyExc_NotImplementedError
                     : status == UW_OUT_OF_MEMORY  ? PyExc_MemoryError
                                                   : PyExc_RuntimeError;
    PyErr_Format(type, "%s", uw_error_message());
    return false;
}

bool has_arguments(Py_ssize_t count, Py_ssize_t expected) {
    if (count != expected) PyErr_Format(PyExc_TypeError, "got %zd arguments; expected %zd", count, expected);
    return count == expected;
}

PyObject *tuple_of(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) != 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static bool read_numbers(PyObject *tuple, int64_t *numbers) {
    for (int i = 0; i < PyTuple_Size(tuple) && i < UW_MAX_RANK && !PyErr_Occurred(); i++)
        numbers[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    return !PyErr_Occurred();
}

/* (dtype, shape[, strides]) as a tensor with no data. The library is left to refuse a bad dtype or rank. */
bool read_description(PyObject *description, uw_tensor *tensor) {
    int dtype;
    PyObject *lengths, *strides = NULL;
    int64_t shape[UW_MAX_RANK];
    if (!PyArg_ParseTuple(description, "iO!|O!", &dtype, &PyTuple_Type, &lengths, &PyTuple_Type, &strides) ||
        !read_numbers(lengths, shape))
        return false;
    *tensor = uw_dense(NULL, (uw_dtype)dtype, (int)PyTuple_Size(lengths), shape);
    return !strides || read_numbers(strides, tensor->strides);
}

bool infer_outputs(request *call) {
    if (!succeeded(uw_infer(call->op, call->tensors, call->options))) return false;
    for (int t = 0; t < call->op->output_count; t++)
        if (call->unwanted >> t & 1 && call->op->tensors[t].optional) call->tensors[t] = (uw_tensor){0};
    return true;
}

static bool read_choice(const uw_op *op, const uw_option_info *option, PyObject *given, double *value) {
    for (int i = 0; PyUnicode_Check(given) && option->choices[i]; i++) {
        *value = i;
        if (PyUnicode_CompareWithASCIIString(given, option->choices[i]) == 0) return true;
    }
    PyObject *choices = PyUnicode_FromString(option->choices[0]);
    for (int i = 1; choices && option->choices[i]; i++)
        PyUnicode_AppendAndDel(&choices, PyUnicode_FromFormat(", %s", option->choices[i]));
    if (!choices) return false;
    PyErr_Format(PyExc_ValueError, "%s: %s is %R; expected one of %U", op->name, option->name, given,
                 choices);
    Py_DECREF(choices);
    return false;
}

static bool read_option(const uw_op *op, const uw_option_info *option, PyObject *given, double *value) {
    if (option->type == UW_OPTION_CHOICE) return read_choice(op, option, given, value);
    *value = NAN;
    if (given == Py_None && isnan(option->preset)) return true;
    bool real = option->type == UW_OPTION_REAL;
    *value = real ? PyFloat_AsDouble(given) : (double)PyLong_AsLongLong(given);
    if (*value != -1 || !PyErr_Occurred()) return true;
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) return false;
    PyErr_Clear();
    const char *expected = real ? "a number" : option->type == UW_OPTION_FLAG ? "a bool" : "an integer";
    PyErr_Format(PyExc_TypeError, "%s: %s is %R; expected %s", op->name, option->name, given, expected);
    return false;
}

static bool read_rung(request *call, PyObject *given) {
    call->rung = NULL;
    call->prepared = given == Py_None ? NULL : preparation_in(given);
    if (given == Py_None || call->prepared) return true;
    if (PyUnicode_Check(given))
        call->rung = PyUnicode_AsUTF8AndSize(given, NULL);
    else
        PyErr_Format(PyExc_TypeError, "%s: rung is %R; expected a rung's name", call->op->name, given);
    return call->rung != NULL;
}

bool read_request(request *call, PyObject *const *arguments, Py_ssize_t count) {
    PyObject *position = count > 0 ? PyDict_GetItem(op_positions, arguments[0]) : NULL;
    if (!position) {
        PyErr_Format(PyExc_ValueError, "there is no op %R", count > 0 ? arguments[0] : Py_None);
        return false;
    }
    const uw_op *op = call->op = uw_op_at((int)PyLong_AsLong(position));
    Py_ssize_t usual = 1 + op->tensor_count - op->output_count + op->option_count + 1;
    call->unwanted = count == usual + 1 ? PyLong_AsLong(arguments[--count]) : 0;
    if (call->unwanted == -1 && PyErr_Occurred()) return false;
    if (!has_arguments(count, usual)) return false;
    for (int t = 0; t < op->tensor_count; t++) {
        PyObject *array = t < op->output_count ? Py_None : *++arguments;
        call->arrays[t] = array == Py_None ? NULL : array;
        if (!call->arrays[t]) call->tensors[t] = (uw_tensor){0};
    }
    for (int i = 0; i < op->option_count; i++)
        if (!read_option(op, &op->options[i], *++arguments, &call->options[i])) return false;
    return read_rung(call, *++arguments);
}
