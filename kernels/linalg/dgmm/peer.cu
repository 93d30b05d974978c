// cuBLAS. It stores matrices by columns, so our left is its right.
// Links: cublas
#include "dgmm.h"
#include "harness/peer.cuh"

#include <cublas_v2.h>

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    if (attempt > 0 || tensors[A].dtype != UW_F32 || tensors[A].rank != 2) return nullptr;
    auto handle = owned(cublasCreate, cublasDestroy);
    cublasSetStream(handle.get(), stream);
    cublasSideMode_t side = options[SIDE] == (int)UW_LEFT ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
    return new peer_call{[=](const uw_tensor *t) {
        int rows = t[A].shape[0], columns = t[A].shape[1];
        return cublasSdgmm(handle.get(), side, columns, rows, (float *)t[A].data, columns, (float *)t[D].data,
                           1, (float *)t[Y].data, columns) == CUBLAS_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuBLAS", prepare), {}};
