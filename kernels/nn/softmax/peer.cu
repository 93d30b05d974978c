// cuDNN's softmax.
// Links: cudnn
#include "harness/peer.cuh"
#include "softmax.h"

#include <cudnn.h>

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    const uw_tensor &x = tensors[X];
    if (attempt > 0 || x.rank == 0 || count_of(x) > INT32_MAX) return nullptr;
    if (tensors[MASK].dtype != UW_NO_DTYPE || options[SCALE] != 1) return nullptr;
    int axis = ((int)options[AXIS] + x.rank) % x.rank;
    auto handle = owned(cudnnCreate, cudnnDestroy);
    auto layout = owned(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    cudnnSetStream(handle.get(), stream);
    cudnnDataType_t type = x.dtype == UW_F32   ? CUDNN_DATA_FLOAT
                           : x.dtype == UW_F16 ? CUDNN_DATA_HALF
                                               : CUDNN_DATA_BFLOAT16;
    cudnnSetTensor4dDescriptor(layout.get(), CUDNN_TENSOR_NCHW, type, count_of(x, 0, axis), x.shape[axis],
                               count_of(x, axis + 1), 1);
    cudnnSoftmaxAlgorithm_t algorithm = options[LOG] != 0 ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE;
    cudnnSoftmaxMode_t mode = axis == x.rank - 1 ? CUDNN_SOFTMAX_MODE_INSTANCE : CUDNN_SOFTMAX_MODE_CHANNEL;
    return new peer_call{[=](const uw_tensor *t) {
        float one = 1, zero = 0;
        return cudnnSoftmaxForward(handle.get(), algorithm, mode, &one, layout.get(), t[X].data, &zero,
                                   layout.get(), t[Y].data) == CUDNN_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuDNN", prepare), {}};
