// The forward and the backward pass have one form: take two sums over each channel, and then map each element
// with coefficients that follow from them. The tuned rungs are written once, for any `Pass` that has:
//
//   summary, merge             what is known of part of a channel; all zeros for no elements
//   KNOWS_MEAN, known_mean     the sums are of x - shift, so that they do not cancel: the mean, or else an x
//   add(sums, deviation, dy)   takes in one element
//   summarise(sums, shift, n)  one thread's summary
//   finish(channel, all, saves)  the channel's coefficients. Exactly one caller `saves` its other outputs
//   map(coefficients, x, dy)   an element of the output
#pragma once

#include "device/chunk.cuh"
#include "device/reduce.cuh"
#include "device/rung.cuh"

template <typename T, int COUNT> struct channel_pass {
    typedef T element;
    static constexpr int INPUTS = COUNT;
    T *out;
    const T *in[INPUTS]; // x, and then dy
    int64_t outer, channels, inner, count;
    bool needs_sums, has_output;
};

struct alignas(16) coefficients {
    float mean, scale, offset, dy_scale;
};

// An optional [C] tensor, in f32 or T.
template <typename T> struct parameter {
    void *data;
    int64_t stride;
    bool is_f32;
};

template <typename T> static parameter<T> parameter_of(const uw_job *job, int t) {
    return {job->tensors[t].data, job->tensors[t].strides[0], job->tensors[t].dtype == UW_F32};
}

template <typename T> DEVICE float read(const parameter<T> &p, int64_t channel, float if_absent = 0) {
    if (!p.data) return if_absent;
    return p.is_f32 ? ((const float *)p.data)[channel * p.stride]
                    : (float)((const T *)p.data)[channel * p.stride];
}

template <typename T> DEVICE void write(const parameter<T> &p, int64_t channel, float value) {
    if (!p.data) return;
    if (p.is_f32)
        ((float *)p.data)[channel * p.stride] = value;
    else
        ((T *)p.data)[channel * p.stride] = value;
}

// Scratch memory between kernels: each channel's coefficients, and then summaries as [rows][C][run].
template <typename Pass> struct partials {
    coefficients *finished;
    typename Pass::summary *summaries;
    int64_t rows, run;
};

template <typename Pass> static size_t bytes_of_partials(const Pass &pass, int64_t rows, int64_t run) {
    return pass.needs_sums
               ? pass.channels * (sizeof(coefficients) + rows * run * sizeof(typename Pass::summary))
               : 0;
}

template <typename Pass>
static partials<Pass> partials_of(const uw_job *job, const Pass &pass, int64_t rows, int64_t run) {
    coefficients *finished = (coefficients *)job->scratch;
    return {finished, (typename Pass::summary *)(finished + pass.channels), rows, run};
}

// One of `threads` threads' share of a channel's summaries, merged in a fixed order.
template <typename Pass>
DEVICE auto merge_share(const Pass &pass, const partials<Pass> &all, int64_t channel, unsigned threads) {
    constexpr int AT_ONCE = 4;
    typename Pass::summary mine = {};
    unsigned run = all.run, count = all.rows * run;
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < count; first += AT_ONCE * threads) {
        typename Pass::summary loaded[AT_ONCE] = {};
#pragma unroll
        for (unsigned n = 0, i = first; n < AT_ONCE; n++, i += threads) {
            unsigned row = i < run || i >= count ? 0 : i / run;
            if (i < count) loaded[n] = all.summaries[(row * (pass.channels - 1) + channel) * run + i];
        }
#pragma unroll
        for (auto part : loaded) mine = Pass::merge(mine, part);
    }
    return mine;
}

template <typename Pass>
__global__ void finish_channels(const __grid_constant__ Pass pass, partials<Pass> all) {
    wait_for_earlier_kernels();
    auto whole = block_reduce<Pass::merge>(merge_share(pass, all, blockIdx.x, blockDim.x));
    if (threadIdx.x == 0) all.finished[blockIdx.x] = pass.finish(blockIdx.x, whole, true);
}

template <typename Pass> static void launch_finish(const uw_job *job, const Pass &pass, partials<Pass> all) {
    unsigned threads =
        max(power_of_two_for(all.rows * all.run / 2, pass.channels > 4 * job->gpu.sms ? 128 : 512), WARP);
    launch(job, finish_channels<Pass>, {pass.channels, threads}, pass, all);
}

// The coefficients in a kernel that maps: those that finish_channels left, if there were sums to take.
template <typename Pass>
DEVICE coefficients coefficients_of(const Pass &pass, const partials<Pass> &all, int64_t channel,
                                    bool saves) {
    return pass.needs_sums ? all.finished[channel] : pass.finish(channel, {}, saves);
}

// A tuned rung, from its header's `name_scratch` and `run_name`. The including file defines
// `pass_of<T>(job)`.
#define CHANNEL_RUNG(rung, its_idea, ...)                                                                    \
    {                                                                                                        \
        .name = #rung, .idea = its_idea, .architectures = UW_ANY_GPU, .layouts = PASS_LAYOUTS,               \
        __VA_ARGS__.scratch_bytes = [](const uw_job *job) { return FOR_SIZE(job, rung##_scratch); },         \
        .launch = {nullptr, [](const uw_job *job) { run_##rung(job, pass_of<float>(job)); },                 \
                   [](const uw_job *job) { run_##rung(job, pass_of<f16>(job)); },                            \
                   [](const uw_job *job) { run_##rung(job, pass_of<bf16>(job)); }},                          \
    }

// For host code that depends only on the size of an element.
#define FOR_SIZE(job, function)                                                                              \
    ((job)->dtype == UW_F32 ? function(job, pass_of<float>(job)) : function(job, pass_of<f16>(job)))
