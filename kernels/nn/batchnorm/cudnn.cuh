// What cuDNN's forward and backward calls share.
#pragma once

#include "harness/peer_cudnn.cuh"

// A peer is timed in both.
constexpr cudnnBatchNormMode_t MODES[] = {CUDNN_BATCHNORM_SPATIAL, CUDNN_BATCHNORM_SPATIAL_PERSISTENT};

static inline auto parameters_of(cudnnTensorDescriptor_t images, cudnnBatchNormMode_t mode) {
    auto layout = owned(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    cudnnDeriveBNTensorDescriptor(layout.get(), images, mode);
    return layout;
}
