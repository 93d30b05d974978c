// cuDNN's handle, its dtypes, and its view of a batch of images.
#pragma once

#include "harness/peer.cuh"

#include <cudnn.h>

constexpr float ONE = 1, ZERO = 0; // cuDNN blends each result into its output

static inline auto cudnn_on(cudaStream_t stream) {
    auto handle = owned(cudnnCreate, cudnnDestroy);
    cudnnSetStream(handle.get(), stream);
    return handle;
}

static inline cudnnDataType_t cudnn_type_of(const uw_tensor &t) {
    return t.dtype == UW_F32 ? CUDNN_DATA_FLOAT : t.dtype == UW_F16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

static inline bool suits_cudnn(const uw_tensor &images) {
    return images.rank == 4 && count_of(images) <= INT32_MAX;
}

static inline auto images_of(const uw_tensor &t) {
    auto layout = owned(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    cudnnSetTensor4dDescriptorEx(layout.get(), cudnn_type_of(t), t.shape[0], t.shape[1], t.shape[2],
                                 t.shape[3], t.strides[0], t.strides[1], t.strides[2], t.strides[3]);
    return layout;
}
