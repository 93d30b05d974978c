/* What kernels found wrong with their data. Each op has a flag in host memory that the GPU can write, so the
 * host can look without waiting, and can name the op. */
#include "core/context.h"
#include "core/rung.h"

#include <string.h>

static uw_bad_index *flags_of(const uw_context *ctx) { return (uw_bad_index *)ctx->bad_data; }

uw_status uw_make_bad_data_flags(uw_context *ctx) {
    size_t bytes = UW_MAX_OPS * sizeof(uw_bad_index);
    UW_TRY(uw_from_cuda(cudaHostAlloc((void **)&ctx->bad_data, bytes, cudaHostAllocMapped),
                        "making the context's flags"));
    memset(ctx->bad_data, 0, bytes);
    return UW_OK;
}

unsigned *uw_bad_data_flag(uw_context *ctx, const uw_op *op) {
    int slot = 0;
    while (ctx->ops_called[slot] && ctx->ops_called[slot] != op) slot++;
    ctx->ops_called[slot] = op;
    return (unsigned *)&flags_of(ctx)[slot];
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

static uw_status report(const uw_op *op, uw_bad_index found) {
    const char *what = found.fields.what == UW_BAD_OFFSETS
                           ? "offsets that descend or pass the end of their array"
                           : "an index that is out of range";
    const char *input = input_at_fault(op);
    if (found.fields.what == UW_BAD_INDEX_AT)
        return uw_invalid("%s: one of its kernels met %s, in %s: element %d is %d", op->name, what,
                          input ? input : "its indices", found.fields.place, found.fields.value);
    return uw_invalid("%s: one of its kernels met %s%s%s", op->name, what, input ? ", in " : "",
                      input ? input : "");
}

uw_status uw_context_poll(uw_context *ctx) {
    UW_TRY(uw_check_context(ctx));
    volatile uw_bad_index *flags = flags_of(ctx);
    for (int slot = 0; ctx->ops_called[slot]; slot++) {
        uw_bad_index found = {flags[slot].word};
        if (!found.fields.what) continue;
        flags[slot].word = 0;
        return report(ctx->ops_called[slot], found);
    }
    return UW_OK;
}

uw_status uw_context_check(uw_context *ctx) {
    UW_TRY(uw_check_context(ctx));
    UW_TRY(uw_from_cuda(cudaStreamSynchronize(ctx->stream), "running the stream's kernels"));
    return uw_context_poll(ctx);
}
