/* A convolution as a matrix product d = a b whose matrices are never stored. A number along any of their
 * axes has three digits, such as a pixel's image, row and column. Each digit steps through memory, and may
 * step through the image, so an element's place is the sum of its row's place and its column's. */
#pragma once

#include "convolution.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int64_t length, stride;
    int down, across; /* steps in the image */
} digit;

enum { DIGITS = 3 };

typedef struct {
    digit digits[DIGITS]; /* the fastest first */
    uint64_t reciprocals[DIGITS - 1];
    int64_t length;
    int top, left; /* where it starts in the image */
} axis;

/* An operand, or the result. Elements that fall outside the image are zero. */
typedef struct {
    axis outer, inner; /* an operand's `inner` axis is K, and the result's is N */
    void *data;
    int64_t first, group_stride;
    unsigned height, width;
    bool inner_is_close; /* neighbouring lanes should go along `inner` */
    bool in_chunks;      /* and can take 16 aligned bytes each, along whichever axis is close */
} implicit_matrix;

/* K may be cut into parts, each with a d of its own in f32. */
typedef struct {
    implicit_matrix a, b, d;
    uw_tensor bias; /* for each row of d */
    int64_t groups, parts, depth_of_part, part_stride;
    bool d_is_f32, sums_pixels;
} product;

/* Filters by pixels, summed over a window. */
product uw_output_product(const convolution *c);

/* Filters by a window, summed over the pixels: the weight's gradient, into tensors like `part`. */
product uw_weight_product(const convolution *c, const uw_tensor *part);

/* Cuts K into as many parts as fill the GPU once, each with an f32 d of `count` elements. */
void uw_cut_into_parts(product *p, const uw_gpu *gpu, int64_t count);

const char *uw_too_big_to_gather(const convolution *c);

typedef void multiplier(const uw_job *job, const product *p);
multiplier uw_multiply_on_cuda_cores, uw_multiply_with_mma;

/* Computes `c->out`. If it has too few tiles for the GPU, that goes through parts in `memory`. */
void uw_convolve_with(multiplier *multiply, const uw_job *job, const convolution *c, void *memory);
size_t uw_output_parts_bytes(const uw_gpu *gpu, const convolution *c);

#ifdef __cplusplus
}
#endif
