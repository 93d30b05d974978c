// cuBLAS's two batched inverses. It stores matrices by columns, which makes no difference to an inverse.
// Links: cublas
#include "../solve/solve.h"
#include "harness/peer.cuh"

#include <cublas_v2.h>

constexpr int THREADS = 256, LARGEST_AT_ONCE = 32, LARGEST_BATCHED = 256;

// cuBLAS wants the address of each matrix, in device memory.
__global__ void list_matrices(float **list, float *a, float *x, int count, int64_t each) {
    int64_t i = thread_in_grid();
    if (i < count) list[i] = a + i * each, list[count + i] = x + i * each;
}

template <bool FACTORS_FIRST>
static void *prepare(const uw_tensor *tensors, const double *, cudaStream_t stream, int attempt) {
    int n = tensors[A].shape[tensors[A].rank - 1], count = count_of(tensors[A], 0, tensors[A].rank - 2);
    if (attempt > 0 || n > (FACTORS_FIRST ? LARGEST_BATCHED : LARGEST_AT_ONCE)) return nullptr;
    auto handle = owned(cublasCreate, cublasDestroy);
    cublasSetStream(handle.get(), stream);
    size_t bytes = count_of(tensors[A]) * sizeof(float);
    return new peer_call{[=, lists = device_memory(2 * count * sizeof(float *)),
                          factors = device_memory(bytes), pivots = device_memory(bytes / n),
                          unwanted_info = device_memory(count * sizeof(int))](const uw_tensor *t) {
        float **in = (float **)lists.get(), **out = in + count,
              *a = (float *)(FACTORS_FIRST ? factors.get() : t[A].data);
        int *info = (int *)(t[INFO].data ? t[INFO].data : unwanted_info.get()), *rows = (int *)pivots.get();
        list_matrices<<<ceil_div(count, THREADS), THREADS, 0, stream>>>(in, a, (float *)t[X].data, count,
                                                                        n * n);
        if (!FACTORS_FIRST)
            return cublasSmatinvBatched(handle.get(), n, in, n, out, n, info, count) == CUBLAS_STATUS_SUCCESS;
        cudaMemcpyAsync(a, t[A].data, bytes, cudaMemcpyDeviceToDevice, stream); // the factors overwrite it
        return cublasSgetrfBatched(handle.get(), n, in, n, rows, info, count) == CUBLAS_STATUS_SUCCESS &&
               cublasSgetriBatched(handle.get(), n, in, n, rows, out, n, info, count) ==
                   CUBLAS_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuBLAS matinvBatched", prepare<false>), peer_of("cuBLAS getriBatched", prepare<true>), {}};
