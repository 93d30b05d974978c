// cuBLAS takes one triangle, so a triangular b must hold its zeros. It stores matrices by columns, so it is
// asked for the transpose: d' = b' a'.
//
// Links: cublas
#include "harness/peer.cuh"
#include "trmm.h"

#include <cublas_v2.h>

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    int m = tensors[D].shape[0], n = tensors[D].shape[1], part = options[A_PART];
    if (attempt > 0 || tensors[A].dtype != UW_F32 || tensors[A].shape[1] != m || part == UW_FULL)
        return nullptr;
    auto handle = owned(cublasCreate, cublasDestroy);
    cublasSetStream(handle.get(), stream);
    return new peer_call{[=](const uw_tensor *t) {
        float one = 1;
        return cublasStrmm(handle.get(), CUBLAS_SIDE_RIGHT,
                           part == UW_LOWER ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                           CUBLAS_DIAG_NON_UNIT, n, m, &one, (float *)t[A].data, m, (float *)t[B].data, n,
                           (float *)t[D].data, n) == CUBLAS_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuBLAS trmm", prepare), {}};
