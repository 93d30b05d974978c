// The backward pass, in the form that pass.cuh describes. With z = (x - mean) * inv_std:
//
//   dbias = sum(dy)    dweight = sum(dy * z)    dx = weight * inv_std * (dy - dbias / n - z * dweight / n)
//
// The last two terms are the paths through the mean and the variance, which inference does not have.
#pragma once

#include "../pass.cuh"
#include "batchnorm_backward.h"

template <typename T> struct backward : channel_pass<T, 2> {
    parameter<T> weight, mean, inv_std, dweight, dbias;
    float per_element; // 1 / n in training, and otherwise 0

    typedef float2 summary; // the sums of dy, and of dy * (x - mean)
    DEVICE float2 merge(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
    static constexpr bool KNOWS_MEAN = true;
    __device__ float known_mean(int64_t channel) const { return read(mean, channel); }

    DEVICE void add(float2 &sums, float deviation, float dy) {
        sums.x += dy;
        sums.y += dy * deviation;
    }

    DEVICE float2 summarise(float2 sums, float, int) { return sums; }

    __device__ coefficients finish(int64_t channel, float2 sums, bool saves) const {
        float centre = read(mean, channel), scale = read(inv_std, channel),
              gain = scale * read(weight, channel, 1);
        if (saves) {
            write(dbias, channel, sums.x);
            write(dweight, channel, sums.y * scale);
        }
        if (per_element == 0) return {centre, 0, 0, gain};
        return {centre, -sums.y * per_element * scale * scale * gain, -sums.x * per_element * gain, gain};
    }

    // In inference, not even a NaN in x reaches dx.
    __device__ float map(coefficients by, float x, float dy) const {
        float through_statistics = per_element ? (x - by.mean) * by.scale + by.offset : 0;
        return dy * by.dy_scale + through_statistics;
    }
};

template <typename T> static backward<T> pass_of(const uw_job *job) {
    const int64_t *shape = job->tensors[X].shape;
    bool training = job->options[TRAINING] != 0;
    bool needs_sums = training || job->tensors[DWEIGHT].data || job->tensors[DBIAS].data;
    auto vector = [&](int t) { return parameter_of<T>(job, t); };
    return {{data<T>(job, DX),
             {data<T>(job, X), data<T>(job, DY)},
             shape[0],
             shape[1],
             shape[2],
             uw_count(&job->tensors[X]),
             needs_sums,
             job->tensors[DX].dtype != UW_NO_DTYPE},
            vector(WEIGHT),
            vector(MEAN),
            vector(INV_STD),
            vector(DWEIGHT),
            vector(DBIAS),
            training ? 1 / fmaxf(shape[0] * shape[2], 1) : 0};
}

// dx, the two small gradients, dy and x.
#define PASS_LAYOUTS                                                                                         \
    { UW_DENSE | UW_ALIGNED, UW_STRIDED, UW_STRIDED, UW_DENSE | UW_ALIGNED, UW_DENSE | UW_ALIGNED }
