/* The path of every call: check, arrange, choose a rung, pack what it cannot take, launch, unpack. */
#include "core/check.h"
#include "core/context.h"
#include "core/rung.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const uw_op *op;
    uw_job job;                      /* its rung is NULL if the outputs are empty */
    uw_tensor views[UW_MAX_TENSORS]; /* the caller's tensors, in the op's arrangement but not folded */
    bool packed[UW_MAX_TENSORS];
    size_t offsets[UW_MAX_TENSORS]; /* of the packed copies; the rung's scratch comes before them */
    size_t workspace_bytes;
    uw_prepared *making; /* what uw_prepare is filling in */
} call;

static const uw_op_definition *definition_of(const uw_op *op) { return (const uw_op_definition *)op; }

static uint32_t dtypes_of(const uw_rung *rung) {
    uint32_t dtypes = 0;
    for (int dtype = 0; dtype < UW_DTYPE_COUNT; dtype++)
        dtypes |= (uint32_t)(rung->launch[dtype] != NULL) << dtype;
    return dtypes;
}

uw_rung_info uw_op_rung(const uw_op *op, int index) {
    if (!op || index < 0 || index >= op->rung_count) return (uw_rung_info){0};
    const uw_rung *rung = definition_of(op)->rungs[index];
    return (uw_rung_info){rung->name, rung->idea, dtypes_of(rung), rung->architectures, rung->shared_bytes};
}

static const char *objection_of(const uw_rung *rung, const uw_job *job) {
    int arch = job->gpu.arch;
    uint32_t generation = arch >= 100 ? UW_SM100 : arch >= 90 ? UW_SM90 : arch >= 80 ? UW_SM80 : UW_SM75;
    if (job->gpu.amd) generation = job->gpu.amd;
    if (!rung->launch[job->dtype])
        return dtypes_of(rung) ? "it is not written for this dtype" : "it is for NVIDIA's GPUs";
    if (!(rung->architectures & generation)) return "the GPU lacks its instructions";
    if (rung->shared_bytes > job->gpu.shared_bytes) return "the GPU has too little shared memory";
    if (rung->prepare && !job->preparing) return "it needs its inputs prepared first";
    return rung->objection ? rung->objection(job) : NULL;
}

bool uw_applies(const uw_rung *rung, const uw_job *job) { return !objection_of(rung, job); }

static uw_status find_forced_rung(call *call, const char *name) {
    for (int i = 0; i < call->op->rung_count; i++) {
        const uw_rung *rung = call->job.rung = definition_of(call->op)->rungs[i];
        if (strcmp(rung->name, name) != 0) continue;
        const char *objection = objection_of(rung, &call->job);
        if (!objection) return UW_OK;
        const char *dtype = uw_dtype_name(call->job.dtype);
        if (call->job.gpu.amd)
            return uw_fail(UW_UNSUPPORTED, "rung %s cannot do this %s call on AMD: %s", name, dtype,
                           objection);
        return uw_fail(UW_UNSUPPORTED, "rung %s cannot do this %s call on sm_%d: %s", name, dtype,
                       call->job.gpu.arch, objection);
    }
    return uw_invalid("rung is \"%s\"; expected one that uw_op_rung lists, such as \"%s\"", name,
                      call->job.rung->name);
}

static size_t round_up(size_t bytes, size_t multiple) { return (bytes + multiple - 1) / multiple * multiple; }

/* Gives `tensor` the strides of a fresh copy with this layout, and returns the copy's size. */
static size_t lay_out(uw_tensor *tensor, unsigned layout) {
    unsigned arrangement = layout & ~UW_ALIGNED;
    int last = tensor->rank - 1;
    bool by_columns =
        arrangement == UW_COLUMNS ||
        (arrangement == UW_MATRIX && llabs(tensor->strides[last - 1]) < llabs(tensor->strides[last]));
    size_t size = uw_dtype_size(tensor->dtype);
    uw_tensor copy = by_columns ? uw_transposed(*tensor) : *tensor;
    size_t bytes = size;
    for (int i = last; i >= 0; i--) {
        copy.strides[i] = (int64_t)(bytes / size);
        bytes *= (size_t)copy.shape[i];
        /* Long rows start on a cache line, which TMA reads much faster than a straddled one. */
        if (i == last && layout & UW_ALIGNED && arrangement != UW_DENSE)
            bytes = round_up(bytes, bytes > UW_BOX_BYTES ? UW_BOX_BYTES : UW_CHUNK_BYTES);
    }
    *tensor = by_columns ? uw_transposed(copy) : copy;
    tensor->data = NULL;
    return bytes;
}

/* Preparing reads only the prepared inputs. Later, a rung that made its own copy of those does not. */
static bool is_used(const call *call, int t) {
    bool is_prepared = call->op->tensors[t].is_prepared;
    if (!uw_has_elements(&call->job.tensors[t])) return false;
    return call->job.preparing ? is_prepared : !(is_prepared && call->job.rung->prepare);
}

static void plan_workspace(call *call) {
    const uw_rung *rung = call->job.rung;
    size_t bytes[UW_MAX_TENSORS] = {0};
    for (int t = 0; t < call->op->tensor_count; t++) {
        uw_tensor *tensor = &call->job.tensors[t];
        unsigned layout = rung->layouts[t];
        call->packed[t] = is_used(call, t) && (!tensor->data || !uw_has_layout(tensor, layout));
        bytes[t] = call->packed[t] ? lay_out(tensor, layout) : 0;
    }
    call->workspace_bytes = rung->scratch_bytes && !call->job.preparing ? rung->scratch_bytes(&call->job) : 0;
    for (int t = 0; t < call->op->tensor_count; t++) {
        if (!call->packed[t]) continue;
        call->offsets[t] = round_up(call->workspace_bytes, UW_WORKSPACE_ALIGNMENT);
        call->workspace_bytes = call->offsets[t] + bytes[t];
    }
}

static void read_options(const uw_op *op, const double *given, double *options) {
    for (int i = 0; i < op->option_count; i++) options[i] = given ? given[i] : op->options[i].preset;
}

static uw_status plan_call(call *call, uw_context *ctx, const uw_op *op, const uw_tensor *tensors,
                           const double *options, const uw_prepared *prepared, uw_prepared *making) {
    call->op = op;
    call->workspace_bytes = 0;
    call->making = making;
    uw_job *job = &call->job;
    job->rung = NULL;
    job->prepared = prepared;
    job->preparing = making != NULL;
    UW_TRY(uw_check_context(ctx));
    read_options(op, options, job->options);
    memcpy(call->views, tensors, op->tensor_count * sizeof *tensors);
    UW_TRY(uw_check_and_infer(definition_of(op), call->views, job->options));
    if (prepared) UW_TRY(uw_check_as_prepared(prepared, call->views));
    UW_TRY(uw_check_memory(ctx, op, tensors, call->views, job->preparing));
    if (making) memcpy(making->tensors, call->views, op->tensor_count * sizeof *tensors);
    bool writes = false;
    for (int t = 0; t < op->output_count; t++) {
        call->views[t] = tensors[t].dtype == UW_NO_DTYPE ? (uw_tensor){0} : tensors[t];
        writes |= uw_has_elements(&tensors[t]);
    }
    if (!writes) return UW_OK;

    for (int t = op->tensor_count; t < UW_MAX_TENSORS; t++) job->tensors[t].rank = 0;
    job->dtype = tensors[op->output_count].dtype;
    job->gpu = ctx->gpu;
    job->stream = ctx->stream;
    job->counters = ctx->counters;
    job->bad_data = uw_bad_data_flag(ctx, op);
    job->ctx = ctx;
    definition_of(op)->arrange(job, call->views);
    if (prepared)
        job->rung = prepared->rung;
    else if (ctx->forced_rung[0])
        UW_TRY(find_forced_rung(call, ctx->forced_rung));
    else
        job->rung = definition_of(op)->choose(job);
    plan_workspace(call);
    return UW_OK;
}

static uw_status prepare_rung(uw_job *job, uw_prepared *made) {
    const uw_op_definition *op = definition_of(made->op);
    made->forced = job->ctx->forced_rung[0];
    if (op->inspect) UW_TRY(op->inspect(job));
    while (job->rung->prepare) {
        uw_status status = job->rung->prepare(job, made);
        if (status == UW_OK) break;
        if (made->forced || (status != UW_UNSUPPORTED && status != UW_OUT_OF_MEMORY)) return status;
        uw_prepared_release(made);
        job->rung = op->choose(job);
    }
    made->rung = job->rung;
    return job->ctx->launch_status;
}

/* What later calls will need, if their views are like these. */
static size_t workspace_once_prepared(call *call, const uw_tensor *tensors) {
    for (int t = 0; t < call->op->tensor_count; t++) {
        call->views[t] = tensors[t];
        if (!tensors[t].data) call->views[t].data = call->job.counters; /* any aligned address */
    }
    call->job.prepared = call->making;
    call->job.preparing = false;
    definition_of(call->op)->arrange(&call->job, call->views);
    plan_workspace(call);
    return call->workspace_bytes;
}

static uw_status run(call *call) {
    uw_job *job = &call->job;
    char *workspace;
    UW_TRY(uw_workspace(job->ctx, call->workspace_bytes, &workspace));
    job->scratch = workspace;
    job->ctx->launch_status = UW_OK;
    cudaError_t callers_error = cudaPeekAtLastError(); /* neither ours to report nor to clear */

    for (int t = 0, copies = 0; t < call->op->tensor_count; t++) {
        if (!call->packed[t]) continue;
        job->tensors[t].data = workspace + call->offsets[t];
        if (t < call->op->output_count) continue;
        uw_tensor copy = uw_unfold(&job->tensors[t], &call->views[t]);
        (copies++ ? uw_copy_alongside : uw_copy)(job, &copy, &call->views[t]);
    }
    if (job->preparing) return prepare_rung(job, call->making);
    job->rung->launch[job->dtype](job);
    cudaError_t error = cudaPeekAtLastError();
    if (error != callers_error) UW_TRY(uw_from_cuda(error, "launching a kernel"));

    for (int t = 0; t < call->op->output_count; t++) {
        if (!call->packed[t]) continue;
        uw_tensor copy = uw_unfold(&job->tensors[t], &call->views[t]);
        uw_copy(job, &call->views[t], &copy);
    }
    return job->ctx->launch_status;
}

static uw_status run_on_own_device(call *call) {
    int current, own = call->job.ctx->device;
    UW_TRY(uw_from_cuda(cudaGetDevice(&current), "asking for the current GPU"));
    if (current == own) return run(call);
    UW_TRY(uw_from_cuda(cudaSetDevice(own), "switching to the context's GPU"));
    uw_status status = run(call);
    cudaSetDevice(current);
    return status;
}

static uw_status check_arguments(const uw_op *op, const uw_tensor *tensors) {
    if (!op) return uw_invalid("op is NULL; expected one from uw_op_named or uw_op_at");
    return tensors ? UW_OK
                   : uw_invalid("%s: tensors is NULL; expected %d of them", op->name, op->tensor_count);
}

uw_status uw_infer(const uw_op *op, uw_tensor *tensors, const double *given) {
    UW_TRY(check_arguments(op, tensors));
    double options[UW_MAX_OPTIONS];
    read_options(op, given, options);
    return uw_blame(op, uw_check_and_infer(definition_of(op), tensors, options));
}

uw_status uw_plan_call(uw_context *ctx, const uw_op *op, const uw_tensor *tensors, const double *options,
                       uw_plan *plan) {
    UW_TRY(check_arguments(op, tensors));
    if (!plan) return uw_invalid("%s: plan is NULL; expected somewhere to write", op->name);
    call call;
    UW_TRY(uw_blame(op, plan_call(&call, ctx, op, tensors, options, NULL, NULL)));
    *plan = (uw_plan){call.job.rung ? call.job.rung->name : NULL, call.workspace_bytes};
    return UW_OK;
}

static uw_status make_call(uw_context *ctx, const uw_op *op, const uw_tensor *tensors, const double *options,
                           const uw_prepared *prepared, uw_prepared *making) {
    UW_TRY(check_arguments(op, tensors));
    call call;
    UW_TRY(uw_blame(op, plan_call(&call, ctx, op, tensors, options, prepared, making)));
    if (call.job.rung) UW_TRY(uw_blame(op, run_on_own_device(&call)));
    if (call.job.rung && making) making->workspace_bytes = workspace_once_prepared(&call, tensors);
    ctx->last_rung = call.job.rung ? call.job.rung->name : NULL;
    return UW_OK;
}

uw_status uw_call(uw_context *ctx, const uw_op *op, const uw_tensor *tensors, const double *options) {
    return make_call(ctx, op, tensors, options, NULL, NULL);
}

uw_status uw_prepare(uw_context *ctx, const uw_op *op, const uw_tensor *tensors, const double *options,
                     uw_prepared **prepared) {
    if (!prepared) return uw_invalid("prepared is NULL; expected the address of a pointer");
    *prepared = NULL;
    UW_TRY(check_arguments(op, tensors));
    uw_prepared *made = calloc(1, sizeof *made);
    if (!made) return uw_fail(UW_OUT_OF_MEMORY, "no host memory for a prepared call");
    made->op = op;
    read_options(op, options, made->options);
    uw_status status = make_call(ctx, op, tensors, options, NULL, made);
    if (status == UW_OK)
        *prepared = made;
    else
        uw_prepared_destroy(made);
    return status;
}

uw_status uw_call_prepared(uw_context *ctx, const uw_prepared *prepared, const uw_tensor *tensors) {
    if (!prepared) return uw_invalid("prepared is NULL; expected one from uw_prepare");
    return make_call(ctx, prepared->op, tensors, prepared->options, prepared, NULL);
}
