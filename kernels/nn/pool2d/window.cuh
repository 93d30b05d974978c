// Where a window lies in its image, and what an average divides by.
#pragma once

#include "device/chunk.cuh"
#include "device/ptx/math.cuh"
#include "device/rung.cuh"
#include "window.h"

// One axis of the window.
struct pool_axis : uw_slide {
    bool counts_padding;
    float fixed_share; // where all windows have the same, and otherwise 0
};

struct pool_shape {
    pool_axis down, across;
    int64_t images, depth;
};

static inline __host__ __device__ int64_t span_of(uw_slide axis) {
    return (int64_t)(axis.taps - 1) * axis.dilation + 1;
}

static inline pool_axis pool_axis_of(uw_slide axis, bool counts_padding, float divisor) {
    int64_t counted_end = axis.inputs + axis.padding * (counts_padding ? 2 : 1);
    bool all_full = (counts_padding || axis.padding == 0) &&
                    (axis.outputs - 1) * axis.stride + span_of(axis) <= counted_end;
    return {axis, counts_padding, divisor ? 1 / divisor : all_full ? 1.f / axis.taps : 0};
}

// `unpooled` is x or its gradient.
static inline pool_shape pool_shape_of(const uw_job *job, const uw_tensor *unpooled) {
    uw_window window = pool_window(unpooled->shape[1], unpooled->shape[2], job->options);
    bool counts_padding = job->options[COUNT_INCLUDE_PAD] != 0;
    float divisor = job->options[DIVISOR_OVERRIDE];
    return {pool_axis_of(window.down, counts_padding, divisor),
            pool_axis_of(window.across, counts_padding, divisor != 0), unpooled->shape[0],
            unpooled->shape[3]};
}

// The most elements that a kernel may count in an image, if it looks this many strides past the last window.
static inline double padded_image_size(const pool_shape &shape, int strides) {
    auto reach = [=](uw_slide axis) {
        return (double)axis.inputs + span_of(axis) + (double)strides * axis.stride;
    };
    return reach(shape.down) * reach(shape.across) * shape.depth;
}

// How many taps lie less than `distance` from the first one.
template <typename Index> DEVICE int taps_before(const uw_slide &axis, Index distance) {
    if (axis.dilation > 1) distance = (distance + axis.dilation - 1) / axis.dilation;
    return max(min(distance, (Index)axis.taps), (Index)0);
}

// The taps of one window that fall inside the image.
template <typename Index> struct taps_inside {
    Index first; // the input under the first of them
    int count;
    float share; // this axis's factor of an average's 1 / divisor
};

template <typename Index> DEVICE taps_inside<Index> taps_of(const pool_axis &axis, Index output) {
    Index start = output * axis.stride - axis.padding, to_end = (Index)axis.inputs - start;
    int skipped = taps_before(axis, -start), count = taps_before(axis, to_end) - skipped;
    int counted = axis.counts_padding ? taps_before(axis, to_end + axis.padding) : count;
    return {start + (Index)skipped * axis.dilation, count,
            axis.fixed_share ? axis.fixed_share : fast_reciprocal(counted)};
}

DEVICE float share_of(const pool_axis &axis, int output) {
    if (axis.fixed_share) return axis.fixed_share;
    return taps_of(axis, output).share;
}

// An offset in unsigned bytes needs one register. One in elements would be widened to two.
template <typename T> DEVICE const T *bytes_after(const T *base, uint32_t bytes) {
    return (const T *)((const char *)base + bytes);
}

// A quad is four neighbouring elements, moved by one instruction.
constexpr int QUAD = 4;

template <typename T> struct alignas(QUAD * sizeof(T)) quad { T at[QUAD]; };

template <typename T> static bool starts_on_a_quad(const T *data) {
    return (uintptr_t)data % sizeof(quad<T>) == 0;
}

template <typename T> DEVICE quad<float> load_quad(const T *from) {
    if constexpr (sizeof(T) == 4) {
        float4 all = *(const float4 *)from;
        return {all.x, all.y, all.z, all.w};
    } else {
        uint2 pairs = *(const uint2 *)from;
        float2 low = unpack_pair<T>(pairs.x), high = unpack_pair<T>(pairs.y);
        return {low.x, low.y, high.x, high.y};
    }
}

template <typename T> DEVICE void store_quad(T *to, const float *values) {
    if constexpr (sizeof(T) == 4)
        __stwb((float4 *)to, {values[0], values[1], values[2], values[3]});
    else
        __stwb((uint2 *)to, {pack_pair<T>(values[0], values[1]), pack_pair<T>(values[2], values[3])});
}
