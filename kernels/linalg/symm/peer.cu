// cuBLAS's symmetric product, with the sides and the triangle swapped, since it stores matrices by columns.
// Links: cublas
#include "harness/peer.cuh"
#include "symm.h"

#include <cublas_v2.h>

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    if (attempt > 0 || tensors[A].dtype != UW_F32) return nullptr;
    auto triangle = options[UPPER] != 0 ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
    auto blas = owned(cublasCreate, cublasDestroy);
    cublasSetStream(blas.get(), stream);
    return new peer_call{[=](const uw_tensor *t) {
        int m = t[D].shape[0], n = t[D].shape[1];
        float one = 1, zero = 0;
        return cublasSsymm(blas.get(), CUBLAS_SIDE_RIGHT, triangle, n, m, &one, (float *)t[A].data, m,
                           (float *)t[B].data, n, &zero, (float *)t[D].data, n) == CUBLAS_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuBLAS symm", prepare), {}};
