/* upwarp apply: runs an op on the user's files. */
#include "cli/format.h"
#include "cli/ops.h"

#include <stdlib.h>

static size_t bytes_of(const uw_tensor *tensor) { return uw_count(tensor) * uw_dtype_size(tensor->dtype); }

static void convert(const char *path, uw_tensor *tensor, uw_dtype dtype) {
    if (tensor->dtype == UW_C64 || tensor->dtype == UW_C128)
        refuse("%s holds complex numbers; expected real ones, to convert to %s", path, uw_dtype_name(dtype));
    size_t from = uw_dtype_size(tensor->dtype), to = uw_dtype_size(dtype);
    int64_t count = uw_count(tensor), overflows = 0;
    char *converted = allocate(count, to);
#pragma omp parallel for reduction(+ : overflows)
    for (int64_t i = 0; i < count; i++) {
        element bits = {0};
        memcpy(&bits, (char *)tensor->data + i * from, from);
        double number = number_in(bits, tensor->dtype);
        bits = nearest_element(number, dtype);
        overflows += isfinite(number) && isinf(number_in(bits, dtype));
        memcpy(converted + i * to, &bits, to);
    }
    if (overflows)
        refuse("%s has values too large for %s (%lld of them)", path, uw_dtype_name(dtype),
               (long long)overflows);
    free(tensor->data);
    tensor->data = converted;
    tensor->dtype = dtype;
}

static const file_format *format_of(const char *path) {
#define FORMAT(name)                                                                                         \
    if (name##_format.claims(path)) return &name##_format;
#include "cli/formats.def"
#undef FORMAT
    refuse("%s is in no format that upwarp knows", path);
}

/* NumPy's default is f64, so that narrows by itself. Other conversions are the user's to ask for. */
static void settle_dtype(host_call *call, int t, const char *path, uw_dtype wanted) {
    const uw_op *op = call->op;
    uw_tensor *tensor = &call->tensors[t];
    if (op->tensors[t].has_own_dtype) return;
    if (!wanted && !(op->dtypes >> tensor->dtype & 1)) {
        if (tensor->dtype == UW_F64)
            wanted = UW_F32;
        else
            refuse("%s holds %s, which %s does not take; --dtype f32 converts real numbers", path,
                   uw_dtype_name(tensor->dtype), op->name);
    }
    if (!wanted || wanted == tensor->dtype) return;
    if (uw_dtype_size(wanted) <= uw_dtype_size(tensor->dtype))
        say("%s: narrowing %s to %s", path, uw_dtype_name(tensor->dtype), uw_dtype_name(wanted));
    convert(path, tensor, wanted);
}

/* Notes in `sources` the file that each input came from. */
static void read_inputs(host_call *call, operands paths, uw_dtype dtype, const char **sources) {
    const uw_op *op = call->op;
    for (int i = 0; i < paths.count; i++) {
        int t = call->next_input;
        if (t == op->tensor_count) refuse("%d input files were given; %s takes %d", paths.count, op->name, i);
        int64_t columns = call->matrix_columns;
        format_of(paths.items[i])->read(paths.items[i], call);
        if (columns >= 0 && !op->tensors[t].optional && uw_count(&call->tensors[t]) != columns)
            refuse("%s has %lld elements; expected %lld, one for each column of the matrix", paths.items[i],
                   (long long)uw_count(&call->tensors[t]), (long long)columns);
        for (; t < call->next_input; t++) {
            if (call->tensors[t].dtype == UW_NO_DTYPE) continue;
            sources[t] = paths.items[i];
            settle_dtype(call, t, sources[t], dtype);
        }
    }
    for (int t = call->next_input; t < op->tensor_count; t++)
        if (!op->tensors[t].optional)
            refuse("%s needs a file for its input %s (%s)", op->name, op->tensors[t].name,
                   op->tensors[t].doc);
}

static void check_outputs(const uw_op *op, const repeated *paths) {
    if (paths->count == 0) refuse("where should the result go? Add -o FILE.npy");
    if (paths->count > op->output_count)
        refuse("-o is given %d times; %s has %d", paths->count, op->name, op->output_count);
    for (int t = 0; t < paths->count; t++)
        if (!format_of(paths->items[t])->write)
            refuse("upwarp reads files like %s but does not write them; try a .npy", paths->items[t]);
}

static _Noreturn void refuse_files(const uw_op *op, const char *const *sources) {
    say("%s", uw_error_message());
    for (int t = 0; t < op->tensor_count; t++)
        if (sources[t]) fprintf(stderr, "  %s is %s\n", op->tensors[t].name, sources[t]);
    exit(EXIT_BAD_USAGE);
}

/* Leaves the outputs in host memory. */
static void compute(session *s, const uw_op *op, uw_tensor *host, const double *options) {
    uw_tensor device[UW_MAX_TENSORS];
    for (int t = 0; t < op->tensor_count; t++) {
        device[t] = host[t];
        device[t].data = NULL;
        if (bytes_of(&host[t]) == 0) continue;
        if (cudaMalloc(&device[t].data, bytes_of(&host[t])) != cudaSuccess)
            refuse("the GPU has no room for %s, which takes %zu bytes", op->tensors[t].name,
                   bytes_of(&host[t]));
        if (t >= op->output_count)
            insist(cudaMemcpyAsync(device[t].data, host[t].data, bytes_of(&host[t]), cudaMemcpyDefault,
                                   s->stream),
                   "copying an input");
    }
    if (uw_call(s->ctx, op, device, options) != UW_OK || uw_context_check(s->ctx) != UW_OK)
        refuse("%s", uw_error_message());
    for (int t = 0; t < op->tensor_count; t++) {
        if (t < op->output_count) {
            host[t].data = allocate(bytes_of(&host[t]), 1);
            if (device[t].data)
                insist(cudaMemcpy(host[t].data, device[t].data, bytes_of(&host[t]), cudaMemcpyDefault),
                       "copying a result");
        } else {
            free(host[t].data);
        }
        cudaFree(device[t].data);
    }
}

static int run(int argc, char **argv) {
    repeated outputs = {0};
    const char *dtype_name = NULL;
    backend_wish wish = {0};
    const flag flags[] = {{"output", "FILE", "where an output goes", .values = &outputs, .letter = 'o'},
                          {"dtype", "f32|f16|bf16", "convert the inputs first; bf16 results are saved as f32",
                           .value = &dtype_name},
                          BACKEND_FLAGS(wish),
                          {NULL}};
    op_arguments arguments = parse_op_arguments(&apply_command, argc, argv, flags);
    const uw_op *op = arguments.op;
    check_outputs(op, &outputs);
    uw_dtype dtype =
        dtype_name ? UW_F32 + pick_name("dtype", dtype_name, (const char *[]){"f32", "f16", "bf16", NULL})
                   : UW_NO_DTYPE;
    host_call call = {op, .matrix_columns = -1, .next_input = op->output_count};
    for (int i = 0; i < op->option_count; i++) call.options[i] = op->options[i].preset;
    read_op_options(&arguments, call.options);

    setenv("UPWARP_SIM_RACES", "0",
           false); /* the library's kernels are checked elsewhere; this uses every core */
    session s = start_session(wish);
    const char *sources[UW_MAX_TENSORS] = {0};
    read_inputs(&call, arguments.others, dtype, sources);
    uw_tensor *tensors = call.tensors;
    if (uw_infer(op, tensors, call.options) != UW_OK) refuse_files(op, sources);
    for (int t = 0; t < op->output_count; t++) {
        if (t < outputs.count && tensors[t].dtype == UW_NO_DTYPE)
            refuse("these inputs give no %s, for -o %s", op->tensors[t].name, outputs.items[t]);
        if (t >= outputs.count && op->tensors[t].optional) tensors[t] = (uw_tensor){0};
        tensors[t] = uw_dense(NULL, tensors[t].dtype, tensors[t].rank, tensors[t].shape); /* as files are */
    }
    compute(&s, op, tensors, call.options);
    close_session(&s);

    for (int t = 0; t < op->output_count; t++) {
        int counter = op->tensors[t].counted_by;
        if (counter) tensors[t].shape[0] = *(const int64_t *)tensors[counter].data;
        if (t < outputs.count && (tensors[t].dtype == UW_BF16 || is_fp8(tensors[t].dtype)))
            convert(outputs.items[t], &tensors[t], UW_F32);
        if (t < outputs.count) format_of(outputs.items[t])->write(outputs.items[t], &call, t);
        free(tensors[t].data);
    }
    return 0;
}

const command apply_command = {"apply", "Run an op on your own files", "OP IN... -o OUT [the op's options]",
                               "upwarp apply softmax scores.npy -o probabilities.npy --axis 0", run};
