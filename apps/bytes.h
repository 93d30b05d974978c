#pragma once

#include <upwarp/tensor.h>

/* Of its elements, without any gaps between them. */
static inline size_t bytes_of(const uw_tensor *tensor) {
    return (size_t)uw_count(tensor) * uw_dtype_size(tensor->dtype);
}
