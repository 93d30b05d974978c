/* The weight's gradient on the forward pass's gathering kernels: filters by a window, summed over pixels. */
#include "../product.h"
#include "conv2d_backward.h"

uw_tensor uw_part_of_weight(const convolution *c, void *memory) {
    uw_tensor part = uw_dense(memory, UW_F32, c->weight.rank, c->weight.shape);
    if (uw_channels_are_close(&c->in)) return part;
    part.strides[TAP_COLUMN] = 1;
    part.strides[TAP_ROW] = part.shape[TAP_COLUMN];
    part.strides[TAP_CHANNEL] = taps_of(c);
    return part;
}

static product product_in_parts(const uw_gpu *gpu, const convolution *c, const uw_tensor *part) {
    product p = uw_weight_product(c, part);
    uw_cut_into_parts(&p, gpu, uw_count(part));
    return p;
}

static size_t scratch_bytes(const uw_gpu *gpu, const convolution *c) {
    uw_tensor part = uw_part_of_weight(c, NULL);
    size_t for_weight = (size_t)(product_in_parts(gpu, c, &part).parts * uw_count(&part)) * sizeof(float);
    size_t for_bias = uw_bias_by_threads.scratch_bytes(gpu, c);
    return for_weight > for_bias ? for_weight : for_bias;
}

static void launch(multiplier *multiply, const uw_job *job, const convolution *c) {
    uw_tensor part = uw_part_of_weight(c, job->scratch);
    product p = product_in_parts(&job->gpu, c, &part);
    multiply(job, &p);
    uw_add_parts(job, &c->weight, &part, p.parts, p.part_stride);
    if (c->bias.data) uw_bias_by_threads.launch(job, c);
}

static void on_cuda_cores(const uw_job *job, const convolution *c) {
    launch(uw_multiply_on_cuda_cores, job, c);
}
static void with_mma(const uw_job *job, const convolution *c) { launch(uw_multiply_with_mma, job, c); }

const weight_method uw_weights_by_cuda_cores = {scratch_bytes, on_cuda_cores};
const weight_method uw_weights_by_mma = {scratch_bytes, with_mma};
