// The forward pass, in the form that pass.cuh describes.
#pragma once

#include "batchnorm.h"
#include "device/moments.cuh"
#include "pass.cuh"

template <typename T> struct forward : channel_pass<T, 1> {
    parameter<T> weight, bias, running_mean, running_var, mean, inv_std, new_running_mean, new_running_var;
    float momentum, eps;

    typedef moments summary;
    DEVICE moments merge(moments a, moments b) { return merge_moments(a, b); }
    static constexpr bool KNOWS_MEAN = false;
    DEVICE float known_mean(int64_t) { return 0; }

    DEVICE void add(float2 &sums, float deviation, float) {
        sums.x += deviation;
        sums.y += deviation * deviation;
    }

    DEVICE moments summarise(float2 sums, float shift, int count) {
        return moments_around(shift, count, sums.x, sums.y);
    }

    // An empty batch leaves them as they were.
    __device__ void update_running_statistics(int64_t channel, moments all) const {
        float share = all.count > 0 ? momentum : 0, unbiased = all.squares / (all.count - 1);
        write(new_running_mean, channel, (1 - share) * read(running_mean, channel) + share * all.mean);
        write(new_running_var, channel, (1 - share) * read(running_var, channel) + share * unbiased);
    }

    __device__ coefficients finish(int64_t channel, moments all, bool saves) const {
        bool training = this->needs_sums;
        float gain = read(weight, channel, 1), offset = read(bias, channel);
        float centre = training ? all.mean : read(running_mean, channel);
        float variance = training ? __fdividef(all.squares, fmaxf(all.count, 1)) : read(running_var, channel);
        float scale = rsqrtf(variance + eps);
        if (saves) {
            write(mean, channel, centre);
            write(inv_std, channel, scale);
            if (training) update_running_statistics(channel, all);
        }
        return {centre, scale * gain, offset};
    }

    // Folding the mean into the offset would save an instruction, and cancel.
    DEVICE float map(coefficients by, float x, float) { return (x - by.mean) * by.scale + by.offset; }
};

template <typename T> static forward<T> pass_of(const uw_job *job) {
    const int64_t *shape = job->tensors[X].shape;
    auto vector = [&](int t) { return parameter_of<T>(job, t); };
    return {{data<T>(job, Y),
             {data<T>(job, X)},
             shape[0],
             shape[1],
             shape[2],
             uw_count(&job->tensors[X]),
             job->options[TRAINING] != 0,
             true},
            vector(WEIGHT),
            vector(BIAS),
            vector(RUNNING_MEAN),
            vector(RUNNING_VAR),
            vector(MEAN),
            vector(INV_STD),
            vector(NEW_RUNNING_MEAN),
            vector(NEW_RUNNING_VAR),
            (float)job->options[MOMENTUM],
            (float)job->options[EPS]};
}

// y, the four small outputs, and x.
#define PASS_LAYOUTS                                                                                         \
    { UW_DENSE | UW_ALIGNED, UW_STRIDED, UW_STRIDED, UW_STRIDED, UW_STRIDED, UW_DENSE | UW_ALIGNED }
