#pragma once

#include "activation.h"
#include "kinds.cuh"

// One output. Only SwiGLU uses `up`.
template <typename T, uw_activation_kind F>
DEVICE float output_of(float x, float up, activation_settings settings) {
    float value = activate<T>(F, x, settings).value;
    return IS_GATED<F> ? value * up : value;
}

template <typename T, uw_activation_kind F>
DEVICE void activate_one(T *y, const T *x, const T *up, int64_t i, activation_settings settings) {
    y[i] = output_of<T, F>(x[i], IS_GATED<F> ? up[i] : x[i], settings);
}

// Launches a thread for every `width` elements.
template <typename T>
static void start_plain(const uw_job *job,
                        void (*kernel)(T *, const T *, const T *, int64_t, activation_settings), int width,
                        activation_settings settings) {
    constexpr int THREADS = 256;
    int64_t n = uw_count(&job->tensors[Y]);
    kernel<<<ceil_div(n, THREADS * width), THREADS, 0, job->stream>>>(data<T>(job, Y), data<T>(job, X),
                                                                      data<T>(job, UP), n, settings);
}
