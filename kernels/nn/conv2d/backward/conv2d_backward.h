/* The job's tensors have their channels last, as in the forward pass. x is absent unless dweight is wanted,
 * and weight unless dx is. */
#pragma once

#include "../convolution.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DX, DWEIGHT, DBIAS, DY, X, WEIGHT };

extern const uw_rung uw_conv2d_backward_strips, uw_conv2d_backward_implicit, uw_conv2d_backward_mma,
    uw_conv2d_backward_tma;

/* The forward pass, with a gradient in place of x, or of the weight. */
convolution uw_problem_of_dx(const uw_job *job);
convolution uw_problem_of_dweight(const uw_job *job);

/* One way to compute the gradients of the weight and the bias, which are `c->weight` and `c->bias`; `c->out`
 * is dy. The bias may be absent. Each cuts the pixels into parts, and adds up the parts in a fixed order. */
typedef struct {
    size_t (*scratch_bytes)(const uw_gpu *gpu, const convolution *c);
    void (*launch)(const uw_job *job, const convolution *c);
} weight_method;

extern const weight_method uw_weights_by_threads, uw_weights_by_gathering, uw_weights_by_tma;

/* The gradient of the bias alone, which reads only dy. */
extern const weight_method uw_bias_by_threads;

/* A dense f32 tensor with the weight's shape, whose axes are in the order of x's. */
uw_tensor uw_part_of_weight(const convolution *c, void *memory);

/* dx is a convolution of dy for each of these phases. `c` is the forward pass, with dx as its `in`. */
int64_t uw_count_phases(const convolution *c);
convolution uw_phase(const convolution *c, int64_t number);

/* Whether the stride steps over some pixels of dx, which no phase then writes. */
bool uw_skips_pixels(const convolution *c);

#ifdef __cplusplus
}
#endif
