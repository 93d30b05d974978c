// cuDNN's softmax.
// Links: cudnn
#include "harness/peer_cudnn.cuh"
#include "softmax.h"

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    const uw_tensor &x = tensors[X];
    if (attempt > 0 || x.rank == 0 || count_of(x) > INT32_MAX) return nullptr;
    if (tensors[MASK].dtype != UW_NO_DTYPE || options[SCALE] != 1) return nullptr;
    int axis = ((int)options[AXIS] + x.rank) % x.rank;
    auto handle = cudnn_on(stream);
    auto layout = owned(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    cudnnSetTensor4dDescriptor(layout.get(), CUDNN_TENSOR_NCHW, cudnn_type_of(x), count_of(x, 0, axis),
                               x.shape[axis], count_of(x, axis + 1), 1);
    cudnnSoftmaxAlgorithm_t algorithm = options[LOG] != 0 ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE;
    cudnnSoftmaxMode_t mode = axis == x.rank - 1 ? CUDNN_SOFTMAX_MODE_INSTANCE : CUDNN_SOFTMAX_MODE_CHANNEL;
    return new peer_call{[=](const uw_tensor *t) {
        return cudnnSoftmaxForward(handle.get(), algorithm, mode, &ONE, layout.get(), t[X].data, &ZERO,
                                   layout.get(), t[Y].data) == CUDNN_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuDNN", prepare), {}};
