// cuDNN's pooling, which has no dilation, ceil_mode or indices.
// Links: cudnn
#include "harness/peer_cudnn.cuh"
#include "pool2d.h"

#include <cmath>

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    bool plain =
        options[DILATION_H] * options[DILATION_W] == 1 && !options[CEIL_MODE] && !options[DIVISOR_OVERRIDE];
    if (attempt > 0 || !plain || tensors[INDICES].data || !suits_cudnn(tensors[X])) return nullptr;
    cudnnPoolingMode_t mode = (int)options[MODE] == MODE_MAX ? CUDNN_POOLING_MAX
                              : options[COUNT_INCLUDE_PAD]   ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                                             : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
    auto stride = [&](int axis) {
        return options[(std::isnan(options[STRIDE_H + axis]) ? +KERNEL_H : +STRIDE_H) + axis];
    };
    auto window = owned(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
    cudnnSetPooling2dDescriptor(window.get(), mode, CUDNN_PROPAGATE_NAN, options[KERNEL_H], options[KERNEL_W],
                                options[PADDING_H], options[PADDING_W], stride(0), stride(1));
    auto handle = cudnn_on(stream);
    auto x = images_of(tensors[X]), y = images_of(tensors[Y]);
    return new peer_call{[=](const uw_tensor *t) {
        return cudnnPoolingForward(handle.get(), window.get(), &ONE, x.get(), t[X].data, &ZERO, y.get(),
                                   t[Y].data) == CUDNN_STATUS_SUCCESS;
    }};
}

PEERS = {peer_of("cuDNN", prepare), {}};
