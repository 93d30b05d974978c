// cuDNN's backward pass of batch normalisation in training.
// Links: cudnn
#include "../cudnn.cuh"
#include "batchnorm_backward.h"

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    if (attempt > 1 || !options[TRAINING] || !suits_cudnn(tensors[X]) || tensors[WEIGHT].dtype != UW_F32)
        return nullptr;
    auto handle = cudnn_on(stream);
    auto x = images_of(tensors[X]), vector = parameters_of(x.get(), MODES[attempt]);
    return new peer_call{[=](const uw_tensor *t) {
        constexpr double UNUSED_EPS = 1e-5; // inv_std includes it
        return cudnnBatchNormalizationBackward(
                   handle.get(), MODES[attempt], &ONE, &ZERO, &ONE, &ZERO, x.get(), t[X].data, x.get(),
                   t[DY].data, x.get(), t[DX].data, vector.get(), t[WEIGHT].data, t[DWEIGHT].data,
                   t[DBIAS].data, UNUSED_EPS, t[MEAN].data, t[INV_STD].data) == CUDNN_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuDNN", prepare), {}};
