// From an element's number to its offsets in several tensors of one shape, whatever their strides.
#pragma once

#include "core/view.h"
#include "device/types.cuh"

// A GPU has no integer divider, so the host works out a reciprocal and the kernel multiplies.
struct divisor {
    uint64_t value, reciprocal;
};

static inline divisor divisor_of(int64_t value) { return {(uint64_t)value, UINT64_MAX / value}; }

// Divides `number` in place and returns the remainder.
DEVICE uint64_t divide(uint64_t &number, divisor by) {
    uint64_t quotient = __umul64hi(number, by.reciprocal); // right, or one too small
    uint64_t remainder = number - quotient * by.value;
    bool short_by_one = remainder >= by.value;
    number = quotient + short_by_one;
    return short_by_one ? remainder - by.value : remainder;
}

// The same in 32 bits, which takes a third of the instructions.
DEVICE uint32_t divide(uint32_t &number, divisor by) {
    uint32_t quotient = __umulhi(number, by.reciprocal >> 32), value = by.value;
    uint32_t remainder = number - quotient * value;
    number = quotient + (remainder >= value);
    return remainder >= value ? remainder - value : remainder;
}

// Axes are listed from the innermost outwards.
template <int TENSORS> struct walk {
    int rank;
    int64_t count;
    divisor lengths[UW_MAX_RANK];
    int64_t strides[UW_MAX_RANK][TENSORS];
};

// Steps along the innermost axis `width` elements at a time.
template <int TENSORS> static walk<TENSORS> walk_over(const uw_tensor *tensors, int width) {
    walk<TENSORS> path = {tensors->rank, uw_count(tensors) / width};
    for (int i = 0; i < path.rank; i++) {
        int axis = path.rank - 1 - i, step = i == 0 ? width : 1;
        path.lengths[i] = divisor_of(tensors->shape[axis] / step);
        for (int t = 0; t < TENSORS; t++) path.strides[i][t] = tensors[t].strides[axis] * step;
    }
    return path;
}

template <int TENSORS> struct offsets { int64_t in[TENSORS]; };

template <int TENSORS> DEVICE offsets<TENSORS> locate(const walk<TENSORS> &path, uint64_t number) {
    offsets<TENSORS> found = {};
#pragma unroll
    for (int i = 0; i < UW_MAX_RANK; i++) {
        bool outermost = i == path.rank - 1;
        int64_t index = outermost ? number : divide(number, path.lengths[i]);
#pragma unroll
        for (int t = 0; t < TENSORS; t++) found.in[t] += index * path.strides[i][t];
        if (outermost) break;
    }
    return found;
}

// Whether the innermost axis can be read and written in aligned runs of `width` elements.
static inline bool moves_in_runs(const uw_tensor *tensor, int width) {
    int last = tensor->rank - 1;
    bool aligned = (uintptr_t)tensor->data % (width * uw_dtype_size(tensor->dtype)) == 0;
    for (int i = 0; i < last; i++) aligned &= tensor->strides[i] % width == 0;
    return aligned && tensor->strides[last] == 1 && tensor->shape[last] % width == 0;
}
