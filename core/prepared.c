/* What a prepared call owns. call.c makes and runs it. */
#include "core/error.h"
#include "core/rung.h"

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

void uw_prepared_destroy(uw_prepared *prepared) {
    for (int i = 0; prepared && i < prepared->array_count; i++) cudaFree(prepared->arrays[i]);
    free(prepared);
}
