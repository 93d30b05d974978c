/* upwarp apply: runs an op on the user's files. */
#include "apps/bytes.h"
#include "cli/apply_inputs.h"
#include "cli/ops.h"

#include <stdlib.h>

static void check_outputs(const uw_op *op, const repeated *paths) {
    if (paths->count == 0) refuse("where should the result go? Add -o FILE.npy");
    if (paths->count > op->output_count)
        refuse("-o is given %d times; %s has %d", paths->count, op->name, op->output_count);
    for (int t = 0; t < paths->count; t++)
        if (!format_of(paths->items[t])->write)
            refuse("upwarp reads files like %s but does not write them; try a .npy", paths->items[t]);
}

static _Noreturn void refuse_files(const host_call *call, const char *const *sources) {
    const uw_op *op = call->op;
    say("%s", uw_error_message());
    for (int t = 0; t < op->tensor_count; t++)
        if (sources[t]) fprintf(stderr, "  %s is %s\n", op->tensors[t].name, sources[t]);
    exit_suggesting_names(call, op->output_count + 1);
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

/* The solvers report a singular matrix in this output, which is read for a user who did not ask for it. */
static bool is_info(const uw_op *op, int t) { return strcmp(op->tensors[t].name, "info") == 0; }

static void refuse_if_singular(const uw_tensor *info) {
    for (int64_t i = 0; i < uw_count(info); i++)
        if (((const int32_t *)info->data)[i])
            refuse("matrix %lld of a is singular; a second -o saves info, and NaN for such matrices",
                   (long long)i);
}

static int run(int argc, char **argv) {
    repeated outputs = {0};
    const char *dtype_name = NULL;
    backend_wish wish = {0};
    const flag flags[] = {
        {"output", "FILE", "where an output goes", .values = &outputs, .letter = 'o'},
        {"dtype", "NAME", "convert the inputs to f32, f16, bf16, e4m3 or e5m2 first", .value = &dtype_name},
        BACKEND_FLAGS(wish),
        {NULL}};
    op_arguments arguments = parse_op_arguments(&apply_command, argc, argv, flags);
    const uw_op *op = arguments.op;
    check_outputs(op, &outputs);
    uw_dtype dtype = dtype_name ? conversion_named(dtype_name) : UW_NO_DTYPE;
    host_call call = {op, .matrix_columns = -1, .next_input = op->output_count};
    for (int i = 0; i < op->option_count; i++) call.options[i] = op->options[i].preset;
    read_op_options(&arguments, call.options);

    setenv("UPWARP_SIM_RACES", "0",
           false); /* the library's kernels are checked elsewhere; this uses every core */
    session s = start_session(wish);
    const char *sources[UW_MAX_TENSORS] = {0};
    read_inputs(&call, arguments.others, dtype, sources);
    uw_tensor *tensors = call.tensors;
    if (uw_infer(op, tensors, call.options) != UW_OK) refuse_files(&call, sources);
    for (int t = 0; t < op->output_count; t++) {
        if (t < outputs.count && tensors[t].dtype == UW_NO_DTYPE)
            refuse("these inputs give no %s, for -o %s", op->tensors[t].name, outputs.items[t]);
        if (t >= outputs.count && op->tensors[t].optional && !is_info(op, t)) tensors[t] = (uw_tensor){0};
        tensors[t] = uw_dense(NULL, tensors[t].dtype, tensors[t].rank, tensors[t].shape); /* as files are */
    }
    compute(&s, op, tensors, call.options);
    close_session(&s);

    for (int t = outputs.count; t < op->output_count; t++)
        if (is_info(op, t)) refuse_if_singular(&tensors[t]);
    for (int t = 0; t < op->output_count; t++) {
        int counter = op->tensors[t].counted_by;
        if (counter) tensors[t].shape[0] = *(const int64_t *)tensors[counter].data;
        if (t < outputs.count && (tensors[t].dtype == UW_BF16 || is_fp8(tensors[t].dtype)))
            convert_tensor(outputs.items[t], &tensors[t], UW_F32);
        if (t < outputs.count) format_of(outputs.items[t])->write(outputs.items[t], &call, t);
        free(tensors[t].data);
    }
    return 0;
}

const command apply_command = {"apply", "Run an op on your own files",
                               "OP [NAME=]IN... -o OUT [the op's options]",
                               "upwarp apply softmax scores.npy -o probabilities.npy --axis 0", run};
