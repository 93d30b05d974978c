// Links: cublasLt
#include "cublas.cuh"

static void *prepare(const uw_tensor *tensors, const double *, cudaStream_t stream, int attempt) {
    peer_call call = scaled_product(tensors, stream, attempt, 0, 0, tensors[A].shape[0]);
    return call ? new peer_call(call) : nullptr;
}

PEERS = {peer_of("cuBLASLt block-scaled", prepare), {}};
