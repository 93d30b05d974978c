/* What a prepared call owns. call.c makes and runs it. */
#include "core/op.h"

#include <stdlib.h>

uw_status uw_prepared_memory(uw_prepared *prepared, size_t bytes, void **memory) {
    *memory = NULL;
    if (bytes == 0) return UW_OK;
    if (prepared->array_count == UW_PREPARED_ARRAYS)
        return uw_fail(UW_OUT_OF_MEMORY, "a prepared call holds at most %d arrays", UW_PREPARED_ARRAYS);
    UW_TRY(uw_from_cuda(cudaMalloc(memory, bytes), "allocating what is prepared"));
    prepared->arrays[prepared->array_count++] = *memory;
    return UW_OK;
}

uw_plan uw_prepared_plan(const uw_prepared *prepared) {
    if (!prepared || !prepared->rung) return (uw_plan){0};
    return (uw_plan){prepared->rung->name, prepared->workspace_bytes};
}

void uw_prepared_release(uw_prepared *prepared) {
    while (prepared->array_count > 0) cudaFree(prepared->arrays[--prepared->array_count]);
}

void uw_prepared_destroy(uw_prepared *prepared) {
    if (prepared) uw_prepared_release(prepared);
    free(prepared);
}
