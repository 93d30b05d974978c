/* Uses ops: scan sort */
#include "workshop.h"

uw_status uw_in_workshop(const uw_job *job, uw_prepared *prepared, void (*steps)(uw_workshop *)) {
    uw_workshop w = {job, prepared};
    UW_TRY(uw_context_create(&w.ctx, job->stream));
    steps(&w);
    if (w.status == UW_OK) w.status = uw_context_check(w.ctx);
    uw_prepared_release(&w.borrowed);
    uw_context_destroy(w.ctx);
    return w.status;
}

void *uw_workshop_memory(uw_workshop *w, uw_prepared *owner, size_t bytes) {
    void *memory = NULL;
    if (w->status == UW_OK) w->status = uw_prepared_memory(owner, bytes, &memory);
    if (memory) w->status = uw_from_cuda(cudaMemsetAsync(memory, 0, bytes, w->job->stream), "converting");
    return memory;
}

void uw_workshop_copy(uw_workshop *w, void *to, const void *from, size_t bytes) {
    if (w->status != UW_OK || bytes == 0) return;
    cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, w->job->stream);
    w->status = uw_from_cuda(error ? error : cudaStreamSynchronize(w->job->stream), "converting");
}

void uw_decline(uw_workshop *w, const char *why) {
    if (w->status == UW_OK)
        w->status = uw_fail(UW_UNSUPPORTED, "rung %s does not suit this matrix: %s", w->job->rung->name, why);
}

int uw_starts_from_lengths(uw_workshop *w, int *lengths, int64_t count) {
    uw_tensor all = uw_vector(lengths, UW_I32, count + 1);
    if (w->status == UW_OK) w->status = uw_scan(w->ctx, all, all, UW_SUM, 0, true);
    int total = 0;
    if (w->status == UW_OK) uw_workshop_copy(w, &total, lengths + count, sizeof total);
    return total;
}

void uw_sort_records(uw_workshop *w, uint64_t **keys, void **payloads, int64_t count) {
    uw_tensor x = uw_vector(*keys, UW_U64, count), values = uw_vector(*payloads, UW_U32, count);
    uw_tensor y = x, y_values = values;
    y.data = *keys = uw_workshop_memory(w, &w->borrowed, count * sizeof(uint64_t));
    y_values.data = *payloads = uw_workshop_memory(w, &w->borrowed, count * sizeof(uint32_t));
    if (w->status == UW_OK) w->status = uw_sort_pairs(w->ctx, y, y_values, x, values, 0, false);
}
