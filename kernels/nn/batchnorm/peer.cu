// cuDNN's batch normalisation in training.
// Links: cudnn
#include "batchnorm.h"
#include "cudnn.cuh"

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    if (attempt > 1 || !options[TRAINING] || !suits_cudnn(tensors[X]) || tensors[WEIGHT].dtype != UW_F32)
        return nullptr;
    auto handle = cudnn_on(stream);
    auto x = images_of(tensors[X]), vector = parameters_of(x.get(), MODES[attempt]);
    double momentum = options[MOMENTUM], eps = options[EPS];
    return new peer_call{[=](const uw_tensor *t) {
        for (int i = 0; i < 2; i++) // it updates them in place
            cudaMemcpyAsync(t[NEW_RUNNING_MEAN + i].data, t[RUNNING_MEAN + i].data,
                            t[X].shape[1] * sizeof(float), cudaMemcpyDefault, stream);
        return cudnnBatchNormalizationForwardTraining(
                   handle.get(), MODES[attempt], &ONE, &ZERO, x.get(), t[X].data, x.get(), t[Y].data,
                   vector.get(), t[WEIGHT].data, t[BIAS].data, momentum, t[NEW_RUNNING_MEAN].data,
                   t[NEW_RUNNING_VAR].data, eps, t[MEAN].data, t[INV_STD].data) == CUDNN_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuDNN", prepare), {}};
