/* The job's tensors have their channels last, as in the forward pass. x is absent unless dweight is wanted,
 * and weight unless dx is. */
#pragma once

#include "../convolution.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DX, DWEIGHT, DBIAS, DY, X, WEIGHT };

extern const uw_rung uw_conv2d_backward_strips, uw_conv2d_backward_implicit, uw_conv2d_backward_mma,
    uw_conv2d_backward_tma, uw_conv2d_backward_folded, uw_conv2d_backward_planes, uw_conv2d_backward_winograd;

/* The forward pass, with a gradient in place of x, or of the weight. */
convolution uw_problem_of_dx(const uw_job *job);
convolution uw_problem_of_dweight(const uw_job *job);

/* Whether Winograd's method is the faster for each gradient that is wanted. */
bool uw_gradients_suit_winograd(const uw_job *job);

/* One way to compute the gradients of the weight and the bias, which are `c->weight` and `c->bias`; `c->out`
 * is dy. The bias may be absent. Each cuts the pixels into parts, and adds up the parts in a fixed order. */
typedef struct {
    size_t (*scratch_bytes)(const uw_gpu *gpu, const convolution *c);
    void (*launch)(const uw_job *job, const convolution *c);
} weight_method;

extern const weight_method uw_weights_by_threads, uw_weights_by_cuda_cores, uw_weights_by_mma,
    uw_weights_by_tma, uw_weights_by_folding, uw_weights_by_planes, uw_weights_by_winograd;

/* The gradient of the bias alone, which reads only dy. */
extern const weight_method uw_bias_by_threads;

/* A dense f32 tensor with the weight's shape, whose axes are in the order of x's. */
uw_tensor uw_part_of_weight(const convolution *c, void *memory);

/* The forward pass `c`, whose `in` is dx, with its images swapped and its filters turned round. It keeps the
 * forward pass's slides, and is only good for the functions below. */
convolution uw_turned(const convolution *c);

/* dx is a convolution of dy for each of these phases. */
int64_t uw_count_phases(const convolution *turned);
convolution uw_phase(const convolution *turned, int64_t number);

/* Whether the stride steps over some pixels of dx, which no phase then writes. */
bool uw_skips_pixels(const convolution *turned);

#ifdef __cplusplus
}
#endif
