/* The model's GPU memory, which is freed all at once, and the failures of CUDA and of the library. */
#pragma once

#include "apps/bytes.h"
#include "apps/files/failure.h"

#include <cuda_runtime_api.h>
#include <upwarp.h>

typedef struct {
    void **blocks;
    size_t count, bytes;
} gpu_memory;

/* Gives a dense tensor its data. `what` names it if memory runs out. */
bool gpu_allocate(gpu_memory *memory, uw_tensor *tensor, const char *what, failure *why);
void gpu_free_all(gpu_memory *memory);

static inline bool cuda_succeeded(cudaError_t error, const char *doing, failure *why) {
    if (error == cudaErrorMemoryAllocation) cudaGetLastError(); /* or the caller would meet it later */
    uw_status status = error == cudaErrorMemoryAllocation ? UW_OUT_OF_MEMORY : UW_CUDA_ERROR;
    return error == cudaSuccess || fail_as(why, status, "%s: %s", doing, cudaGetErrorString(error));
}

static inline bool op_succeeded(uw_status status, failure *why) {
    return status == UW_OK || fail_as(why, status, "%s", uw_error_message());
}

/* `count` places along one axis, from `first`. An absent tensor stays absent. */
static inline uw_tensor slice(uw_tensor tensor, int axis, int64_t first, int64_t count) {
    if (tensor.dtype == UW_NO_DTYPE) return tensor;
    tensor.data = (char *)tensor.data + first * tensor.strides[axis] * (int64_t)uw_dtype_size(tensor.dtype);
    tensor.shape[axis] = count;
    return tensor;
}
