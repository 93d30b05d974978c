// An image in shared memory, a plane for each channel, with its padding stored as zeros.
#pragma once

#include "device/ptx/cp_async.cuh"
#include "elements.cuh"
#include "planes.h"

constexpr int THREADS = PLANES_THREADS, STRIP = STRIP_WIDTH;

// All that is counted here fits in shared memory, and for numbers so small one multiplication divides
// exactly.
struct small_divisor {
    uint32_t value, reciprocal;
};

static inline small_divisor small_divisor_of(int64_t value) {
    return {(uint32_t)value, (uint32_t)ceil_div(1U << 31, value)};
}

DEVICE uint32_t quotient(uint32_t number, small_divisor by) { return __umulhi(2 * number, by.reciprocal); }

// Divides `number` in place and returns the remainder.
DEVICE uint32_t divide(uint32_t &number, small_divisor by) {
    uint32_t whole = number;
    number = quotient(whole, by);
    return whole - number * by.value;
}

// Element i of an image lies i steps on, plus a gap for each row and each plane before it.
struct gaps {
    uint32_t step, of_row, of_plane;
};

struct planes {
    small_divisor width, area; // without the padding
    int elements, first;
    int pitch, plane; // floats from one row to the next, and from one channel to the next
    gaps in_shared, in_global;
};

static inline planes planes_of(const uw_tensor &images, int64_t top, int64_t left, int64_t pitch) {
    int64_t height = images.shape[ROW], width = images.shape[COLUMN], plane = (top + height) * pitch;
    auto gaps_for = [&](int64_t column, int64_t row, int64_t channel) {
        return gaps{(uint32_t)column, uint32_t(row - width * column), uint32_t(channel - height * row)};
    };
    return {small_divisor_of(width),
            small_divisor_of(height * width),
            int(height * width * images.shape[CHANNEL]),
            int(top * pitch + left),
            (int)pitch,
            (int)plane,
            gaps_for(1, pitch, plane),
            gaps_for(images.strides[COLUMN], images.strides[ROW], images.strides[CHANNEL])};
}

static inline planes input_planes(const convolution *c, bool odd_pitch) {
    return planes_of(c->in, c->down.padding, c->across.padding, uw_pitch_of_planes(c, odd_pitch));
}

// Blocks that start early go wherever there is room, so some SMs would get four while others get one. Where
// two for each SM are enough, a block asks for so much shared memory that a third does not fit.
static inline uw_grid grid_for_planes(const uw_gpu &gpu, int64_t blocks, int floats) {
    size_t needed = floats * sizeof(float), over_a_third = gpu.shared_bytes / 3 + 2048;
    bool spreads = gpu.arch >= 90 && blocks <= 2 * gpu.sms;
    return {blocks, THREADS, spreads && needed < over_a_third ? over_a_third : needed};
}

// It touches no global memory, so it can run while the kernel before is finishing.
DEVICE void block_zero(float4 *shared, int floats) {
    for (int i = threadIdx.x; i < floats / 4; i += THREADS) shared[i] = {};
    __syncthreads();
}

DEVICE void block_start_image(float *to, const planes &p, const uw_tensor &images, int64_t image) {
    const float *from = &element<float>(images, image, 0, 0, 0, 0);
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < p.elements; i += THREADS) {
        uint32_t rows = quotient(i, p.width), channels = quotient(i, p.area);
        auto offset = [&](gaps g) { return int(i * g.step + rows * g.of_row + channels * g.of_plane); };
        start_copy(to + p.first + offset(p.in_shared), from + offset(p.in_global));
    }
}

// The inputs that a row of up to five taps reads for one strip.
struct under_strip {
    float at[2 * STRIP];
};

DEVICE under_strip load_under_strip(const float *from) {
    float4 a = ((const float4 *)from)[0], b = ((const float4 *)from)[1];
    return {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
}

// The instance of a kernel template for this convolution's taps, and its filters for each thread.
#define FOR_TAPS_AND_FILTERS(c, kernel)                                                                      \
    (c->weight.shape[TAP_COLUMN] == 3 ? (uw_filters_per_thread(c) == 3 ? kernel<3, 3> : kernel<3, 4>)        \
                                      : (uw_filters_per_thread(c) == 3 ? kernel<5, 3> : kernel<5, 4>))
