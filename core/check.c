#include "core/check.h"

#include "core/context.h"

#include <inttypes.h>
#include <math.h>

/* Far above any GPU's memory, and low enough that no offset in bytes can overflow. */
#define MOST_ELEMENTS 0x1p48

static uw_status check_description(const char *name, const uw_tensor *tensor) {
    if (tensor->dtype == UW_NO_DTYPE)
        return uw_invalid("%s is absent (its dtype is 0); expected a tensor", name);
    if (!uw_dtype_size(tensor->dtype)) return uw_invalid("%s has a dtype that upwarp does not know", name);
    if (tensor->rank < 0 || tensor->rank > UW_MAX_RANK)
        return uw_invalid("%s has rank %d; expected 0 to %d", name, tensor->rank, UW_MAX_RANK);
    double count = 1, reach = 0;
    for (int i = 0; i < tensor->rank; i++) {
        double length = (double)tensor->shape[i];
        if (length < 0)
            return uw_invalid("%s has shape %s; expected no negative length", name,
                              uw_shape_words(tensor).text);
        if (length <= 1) continue;
        count *= length;
        reach += (length - 1) * fabs((double)tensor->strides[i]);
    }
    if (count > MOST_ELEMENTS || reach > MOST_ELEMENTS)
        return uw_invalid("%s has shape %s and spans %.3g elements; expected at most 2^48", name,
                          uw_shape_words(tensor).text, fmax(count, reach));
    return UW_OK;
}

static uw_status check_option(const uw_option_info *option, double value) {
    if (option->type == UW_OPTION_REAL || (isnan(value) && isnan(option->preset))) return UW_OK;
    if (!(fabs(value) <= 0x1p53) || value != (double)(int64_t)value)
        return uw_invalid("%s is %g; expected a whole number", option->name, value);
    if (option->type == UW_OPTION_INTEGER) return UW_OK;
    int last = 1;
    while (option->choices && option->choices[last + 1]) last++;
    if (value < 0 || value > last) return uw_invalid("%s is %g; expected 0 to %d", option->name, value, last);
    return UW_OK;
}

static bool is_left_out(const uw_op *op, const uw_tensor *tensors, int which) {
    return op->tensors[which].optional && tensors[which].dtype == UW_NO_DTYPE;
}

uw_status uw_check_and_infer(const uw_op_definition *op, uw_tensor *tensors, const double *options) {
    const uw_op *about = &op->about;
    for (int i = 0; i < about->option_count; i++) UW_TRY(check_option(&about->options[i], options[i]));
    for (int t = about->output_count; t < about->tensor_count; t++) {
        if (is_left_out(about, tensors, t))
            tensors[t] = (uw_tensor){0};
        else
            UW_TRY(check_description(about->tensors[t].name, &tensors[t]));
    }
    uw_dtype dtype = tensors[about->output_count].dtype;
    if (!(about->dtypes >> dtype & 1))
        return uw_invalid("%s is %s; expected %s", about->tensors[about->output_count].name,
                          uw_dtype_name(dtype), uw_dtype_words(about->dtypes).text);
    UW_TRY(op->infer(tensors, options));
    for (int t = 0; t < about->output_count; t++)
        if (!is_left_out(about, tensors, t)) UW_TRY(check_description(about->tensors[t].name, &tensors[t]));
    return UW_OK;
}

uw_status uw_check_axis(double axis, const char *name, const uw_tensor *tensor) {
    int rank = tensor->rank ? tensor->rank : 1;
    if (axis >= -rank && axis < rank) return UW_OK;
    return uw_invalid("axis is %g; expected %d to %d, since %s has shape %s", axis, -rank, rank - 1, name,
                      uw_shape_words(tensor).text);
}

uw_status uw_check_same_dtype(const uw_op *op, const uw_tensor *tensors, int which, int like) {
    if (tensors[which].dtype == tensors[like].dtype) return UW_OK;
    return uw_invalid("%s is %s; expected %s, like %s", op->tensors[which].name,
                      uw_dtype_name(tensors[which].dtype), uw_dtype_name(tensors[like].dtype),
                      op->tensors[like].name);
}

bool uw_same_shape(const uw_tensor *a, const uw_tensor *b) {
    bool same = a->rank == b->rank;
    for (int i = 0; same && i < a->rank; i++) same = a->shape[i] == b->shape[i];
    return same;
}

static uw_status check_form(const char *name, const uw_tensor *given, const uw_tensor *inferred) {
    if (given->dtype != inferred->dtype)
        return uw_invalid("%s is %s; expected %s", name, uw_dtype_name(given->dtype),
                          uw_dtype_name(inferred->dtype));
    if (!uw_same_shape(given, inferred))
        return uw_invalid("%s has shape %s; expected %s", name, uw_shape_words(given).text,
                          uw_shape_words(inferred).text);
    return UW_OK;
}

uw_status uw_check_form(const uw_op *op, const uw_tensor *tensors, int which, uw_tensor expected) {
    if (is_left_out(op, tensors, which)) return UW_OK;
    return check_form(op->tensors[which].name, &tensors[which], &expected);
}

uw_status uw_check_as_prepared(const uw_prepared *prepared, const uw_tensor *tensors) {
    for (int t = prepared->op->output_count; t < prepared->op->tensor_count; t++)
        UW_TRY(check_form(prepared->op->tensors[t].name, &tensors[t], &prepared->tensors[t]));
    return UW_OK;
}

static uw_status check_output(const char *name, const uw_tensor *given, const uw_tensor *inferred) {
    UW_TRY(check_description(name, given));
    UW_TRY(check_form(name, given, inferred));
    if (uw_count(given) && uw_overlaps_itself(given))
        return uw_invalid("%s has strides that overlap; expected an address for each element", name);
    return UW_OK;
}

static uw_status check_pointer(uw_context *ctx, const char *name, const uw_tensor *tensor) {
    if (!tensor->data)
        return uw_invalid("%s is NULL; expected GPU memory for %" PRId64 " elements", name, uw_count(tensor));
    size_t size = uw_dtype_size(tensor->dtype);
    if ((uintptr_t)tensor->data & (size - 1))
        return uw_invalid("%s is at %p; expected a multiple of %zu for %s", name, tensor->data, size,
                          uw_dtype_name(tensor->dtype));
    return uw_check_device_memory(ctx, name, tensor->data);
}

static uw_status check_aliasing(const uw_op *op, const uw_tensor *tensors, int output, int other) {
    bool in_place = output == 0 ? op->tensors[other].in_place : output == op->tensors[other].updated_by;
    if (!uw_may_overlap(&tensors[output], &tensors[other])) return UW_OK;
    if (in_place && uw_same_view(&tensors[output], &tensors[other])) return UW_OK;
    return uw_invalid("%s overlaps %s; expected separate memory%s", op->tensors[output].name,
                      op->tensors[other].name, in_place ? ", or the very same view" : "");
}

uw_status uw_check_memory(uw_context *ctx, const uw_op *op, const uw_tensor *tensors,
                          const uw_tensor *inferred, bool preparing) {
    for (int t = 0; t < op->output_count; t++)
        if (!is_left_out(op, tensors, t))
            UW_TRY(check_output(op->tensors[t].name, &tensors[t], &inferred[t]));
    for (int t = 0; t < op->tensor_count; t++) {
        if (!uw_has_elements(&tensors[t]) || (preparing && !op->tensors[t].is_prepared)) continue;
        UW_TRY(check_pointer(ctx, op->tensors[t].name, &tensors[t]));
        for (int output = 0; !preparing && output < t && output < op->output_count; output++)
            if (uw_has_elements(&tensors[output])) UW_TRY(check_aliasing(op, tensors, output, t));
    }
    return UW_OK;
}
