#include "cli/apply_inputs.h"

#include "harness/storage.h"

#include <float.h>
#include <stdlib.h>
#include <unistd.h>

void convert_tensor(const char *path, uw_tensor *tensor, uw_dtype dtype) {
    if (tensor->dtype == UW_C64 || tensor->dtype == UW_C128)
        refuse("%s holds complex numbers; expected real ones, to convert to %s", path, uw_dtype_name(dtype));
    size_t from = uw_dtype_size(tensor->dtype), to = uw_dtype_size(dtype);
    int64_t count = uw_count(tensor), overflows = 0;
    char *converted = allocate(count, to);
    /* FP8 saturates, where the others overflow to infinity. */
    double largest = is_fp8(dtype) ? number_in(nearest_element(FLT_MAX, dtype), dtype) : INFINITY;
#pragma omp parallel for reduction(+ : overflows)
    for (int64_t i = 0; i < count; i++) {
        element bits = {0};
        memcpy(&bits, (char *)tensor->data + i * from, from);
        double number = number_in(bits, tensor->dtype);
        bits = nearest_element(number, dtype);
        overflows += fabs(number) > largest || (isfinite(number) && isinf(number_in(bits, dtype)));
        memcpy(converted + i * to, &bits, to);
    }
    if (overflows)
        refuse("%s has values too large for %s (%lld of them)", path, uw_dtype_name(dtype),
               (long long)overflows);
    free(tensor->data);
    tensor->data = converted;
    tensor->dtype = dtype;
}

const file_format *format_of(const char *path) {
#define FORMAT(name)                                                                                         \
    if (name##_format.claims(path)) return &name##_format;
#include "cli/formats.def"
#undef FORMAT
    refuse("%s is in no format that upwarp knows", path);
}

_Noreturn void exit_suggesting_names(const host_call *call, int first) {
    for (int t = first; t < call->op->tensor_count; t++)
        if (call->op->tensors[t - 1].optional && call->tensors[t].dtype == UW_NO_DTYPE)
            fprintf(stderr, "  to give %s and skip the inputs before it, write %s=FILE\n",
                    call->op->tensors[t].name, call->op->tensors[t].name);
    exit(EXIT_BAD_USAGE);
}

static const uw_dtype conversions[] = {UW_F32, UW_F16, UW_BF16, UW_E4M3, UW_E5M2};
enum { CONVERSIONS = sizeof conversions / sizeof *conversions };

uw_dtype conversion_named(const char *name) {
    const char *names[CONVERSIONS + 1] = {0};
    for (int i = 0; i < CONVERSIONS; i++) names[i] = uw_dtype_name(conversions[i]);
    return conversions[pick_name("dtype", name, names)];
}

static uw_dtype suggested_dtype(const uw_op *op) {
    for (int i = 0; i < CONVERSIONS; i++)
        if (op->dtypes >> conversions[i] & 1) return conversions[i];
    return UW_F32;
}

/* NumPy's default is f64, so that narrows by itself. Other conversions are the user's to ask for. */
static void settle_dtype(host_call *call, int t, const char *path, uw_dtype wanted) {
    const uw_op *op = call->op;
    uw_tensor *tensor = &call->tensors[t];
    if (op->tensors[t].has_own_dtype) return;
    if (!wanted && !(op->dtypes >> tensor->dtype & 1)) {
        if (tensor->dtype != UW_F64) {
            say("%s holds %s, which %s does not take as its %s; --dtype %s converts real numbers", path,
                uw_dtype_name(tensor->dtype), op->name, op->tensors[t].name,
                uw_dtype_name(suggested_dtype(op)));
            exit_suggesting_names(call, op->tensors[t].optional ? t + 1 : op->tensor_count);
        }
        wanted = UW_F32;
    }
    if (!wanted || wanted == tensor->dtype) return;
    if (uw_dtype_size(wanted) <= uw_dtype_size(tensor->dtype))
        say("%s: narrowing %s to %s", path, uw_dtype_name(tensor->dtype), uw_dtype_name(wanted));
    convert_tensor(path, tensor, wanted);
}

/* The input that an operand NAME=FILE names, or -1 for a plain file, whose own name may have an equals sign.
 */
static int input_named_by(const uw_op *op, const char *operand) {
    const char *names[UW_MAX_TENSORS + 1] = {0};
    for (int t = op->output_count; t < op->tensor_count; t++)
        names[t - op->output_count] = op->tensors[t].name;
    size_t length = strcspn(operand, "=/");
    if (operand[length] != '=' || access(operand, F_OK) == 0) return -1;
    char *name = formatted("%.*s", (int)length, operand);
    int input = op->output_count + pick_name("input", name, names);
    free(name);
    return input;
}

/* Moves the files of the operands NAME=FILE to `sources`, and returns the other operands. */
static operands take_named_files(const uw_op *op, operands given, const char **sources) {
    operands plain = {given.items};
    for (int i = 0; i < given.count; i++) {
        int t = input_named_by(op, given.items[i]);
        if (t < 0)
            plain.items[plain.count++] = given.items[i];
        else if (sources[t])
            refuse("%s is given twice", op->tensors[t].name);
        else
            sources[t] = strchr(given.items[i], '=') + 1;
    }
    return plain;
}

/* Reads the next input's file, which may hold the inputs after it too. */
static void read_file(host_call *call, uw_dtype dtype, const char **sources) {
    const uw_op *op = call->op;
    int first = call->next_input;
    const char *path = sources[first];
    int64_t columns = call->matrix_columns;
    format_of(path)->read(path, call);
    if (columns >= 0 && !op->tensors[first].optional && uw_count(&call->tensors[first]) != columns)
        refuse("%s has %lld elements; expected %lld, one for each column of the matrix", path,
               (long long)uw_count(&call->tensors[first]), (long long)columns);
    for (int t = first; t < call->next_input; t++) {
        if (call->tensors[t].dtype == UW_NO_DTYPE) continue;
        if (t > first && sources[t])
            refuse("%s is given twice, by %s and by %s", op->tensors[t].name, path, sources[t]);
        sources[t] = path;
        settle_dtype(call, t, path, dtype);
    }
}

void read_inputs(host_call *call, operands given, uw_dtype dtype, const char **sources) {
    const uw_op *op = call->op;
    operands plain = take_named_files(op, given, sources);
    int used = 0;
    while (call->next_input < op->tensor_count) {
        const uw_tensor_info *input = &op->tensors[call->next_input];
        const char **source = &sources[call->next_input];
        if (!*source && used < plain.count) *source = plain.items[used++];
        if (*source)
            read_file(call, dtype, sources);
        else if (input->optional)
            call->next_input++;
        else
            refuse("%s needs a file for its input %s (%s); add %s=FILE", op->name, input->name, input->doc,
                   input->name);
    }
    if (used < plain.count)
        refuse("%d input files were given; %s takes %d", given.count, op->name,
               given.count - (plain.count - used));
}
