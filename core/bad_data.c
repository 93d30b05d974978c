/* What kernels found wrong with their data. Each op has a flag in host memory that the GPU can write, so the
 * host can look without waiting, and can name the op. */
#include "core/context.h"

#include <string.h>

uw_status uw_make_bad_data_flags(uw_context *ctx) {
    size_t bytes = UW_MAX_OPS * sizeof *ctx->bad_data;
    UW_TRY(uw_from_cuda(cudaHostAlloc((void **)&ctx->bad_data, bytes, cudaHostAllocMapped),
                        "making the context's flags"));
    memset(ctx->bad_data, 0, bytes);
    return UW_OK;
}

unsigned *uw_bad_data_flag(uw_context *ctx, const uw_op *op) {
    int slot = 0;
    while (ctx->ops_called[slot] && ctx->ops_called[slot] != op) slot++;
    ctx->ops_called[slot] = op;
    return &ctx->bad_data[slot];
}

/* Indices have a dtype of their own. Where just one input does, it is the one at fault; otherwise NULL. */
static const char *input_at_fault(const uw_op *op) {
    const char *name = NULL;
    for (int t = op->output_count; t < op->tensor_count; t++) {
        if (!op->tensors[t].has_own_dtype) continue;
        if (name) return NULL;
        name = op->tensors[t].name;
    }
    return name;
}

static uw_status report(const uw_op *op, unsigned found) {
    const char *what = found == UW_BAD_OFFSETS ? "offsets that descend or pass the end of their array"
                                               : "an index that is out of range";
    const char *input = input_at_fault(op);
    return uw_invalid("%s: one of its kernels met %s%s%s", op->name, what, input ? ", in " : "",
                      input ? input : "");
}

uw_status uw_context_poll(uw_context *ctx) {
    UW_TRY(uw_check_context(ctx));
    volatile unsigned *flags = ctx->bad_data;
    for (int slot = 0; ctx->ops_called[slot]; slot++) {
        unsigned found = flags[slot];
        if (!found) continue;
        flags[slot] = 0;
        return report(ctx->ops_called[slot], found);
    }
    return UW_OK;
}

uw_status uw_context_check(uw_context *ctx) {
    UW_TRY(uw_check_context(ctx));
    UW_TRY(uw_from_cuda(cudaStreamSynchronize(ctx->stream), "running the stream's kernels"));
    return uw_context_poll(ctx);
}
