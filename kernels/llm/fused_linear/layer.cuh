// The job as the kernels see it.
//
// SwiGLU joins a gate's sum with an up's, and RoPE turns element i of a head with element i + head_dim / 2.
// So every rung works on pairs of weight rows, `span` apart, and hands both sums to one thread.
#pragma once

#include "device/fp8.cuh"

#include "device/rung.cuh"
#include "fused_linear.h"

#define LINEAR_LAYOUTS(weight_alignment)                                                                     \
    {                                                                                                        \
        UW_ROWS, UW_STRIDED, UW_STRIDED, UW_ROWS | UW_ALIGNED, UW_ROWS | (weight_alignment), UW_DENSE,       \
            UW_DENSE | UW_ALIGNED, UW_DENSE, UW_ROWS, UW_DENSE, UW_DENSE, UW_DENSE                           \
    }

constexpr int FREE_SPAN = 64; // where no step joins two sums; neighbouring pairs then store side by side

enum ending { PLAIN, SWIGLU, HEADS };

template <typename T> struct cache_view {
    T *data;
    int64_t page_stride, head_stride, slot_stride, element_stride;
};

template <typename T> struct layer {
    int rows, n, k, span, pairs;
    ending ends;
    bool f32_output, settled;
    float eps, over_k;
    const T *x, *norm, *bias, *residual;
    const char *weight;
    const float *scales;
    char *y;
    int64_t x_pitch, residual_pitch; // in elements
    int64_t weight_pitch, y_pitch;   // in bytes

    const double *frequencies; // from here on, only for HEADS
    const int *places;
    cache_view<T> keys, values;
    int query_heads, kv_heads, page_shift, slots;
    unsigned *bad_data;
};

template <typename T> static cache_view<T> cache_of(const uw_job *job, int tensor) {
    const int64_t *strides = job->tensors[tensor].strides;
    return {data<T>(job, tensor), strides[0], strides[1], strides[2], strides[3]};
}

static inline int pairs_among(int n, int span) { return n / (2 * span) * span + min(n % (2 * span), span); }

template <typename T> static layer<T> layer_of(const uw_job *job) {
    const uw_tensor *t = job->tensors;
    layer<T> l = {(int)t[X].shape[0], (int)t[WEIGHT].shape[0], (int)t[X].shape[1]};
    l.ends = t[FREQUENCIES].dtype ? HEADS : job->options[GATED] ? SWIGLU : PLAIN;
    l.span = l.ends == HEADS ? t[FREQUENCIES].shape[0] : l.ends == SWIGLU ? l.n / 2 : FREE_SPAN;
    l.pairs = pairs_among(l.n, l.span);
    l.f32_output = job->options[F32_OUTPUT], l.settled = job->options[SETTLED], l.eps = job->options[EPS];
    l.over_k = 1.0 / l.k;
    l.x = data<T>(job, X), l.x_pitch = t[X].strides[0];
    l.residual = data<T>(job, RESIDUAL), l.residual_pitch = t[RESIDUAL].strides[0];
    l.weight = data<char>(job, WEIGHT),
    l.weight_pitch = t[WEIGHT].strides[0] * uw_dtype_size(t[WEIGHT].dtype);
    l.y = data<char>(job, Y), l.y_pitch = t[Y].strides[0] * uw_dtype_size(t[Y].dtype);
    l.norm = data<T>(job, NORM), l.bias = data<T>(job, BIAS), l.scales = data<float>(job, SCALES);
    if (l.ends != HEADS) return l;
    l.frequencies = data<double>(job, FREQUENCIES), l.places = data<int>(job, PLACES);
    l.keys = cache_of<T>(job, KEYS), l.values = cache_of<T>(job, VALUES);
    l.kv_heads = job->options[KV_HEADS], l.query_heads = l.n / (2 * l.span) - 2 * l.kv_heads;
    l.page_shift = log2(job->options[PAGE_SIZE]), l.slots = job->options[PAGES] * job->options[PAGE_SIZE];
    l.bad_data = job->bad_data;
    return l;
}

// A pair's two rows of the weight. At the ragged end of a plain layer, the second repeats the first.
struct row_pair {
    int low, high;
    int head, element; // low = head * 2 * span + element
};

template <typename T> DEVICE row_pair rows_of_pair(const layer<T> &l, int pair) {
    int head = (unsigned)pair / l.span, element = pair - head * l.span, low = pair + head * l.span;
    return {low, low + l.span < l.n ? low + l.span : low, head, element};
}
