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

static int64_t tiles_along(int64_t length) {
    enum { TILE = 128 };
    return (length + TILE - 1) / TILE;
}

/* Enough to fill the GPU once, while each part still has some pixels to sum. */
static int64_t count_parts(const uw_gpu *gpu, const convolution *c) {
    enum { BLOCKS_PER_SM = 2, FEWEST_PIXELS = 128 };
    int64_t tiles = c->out.shape[GROUP] * tiles_along(c->out.shape[CHANNEL]) * tiles_along(depth_of(c));
    int64_t to_fill = (int64_t)gpu->sms * BLOCKS_PER_SM / tiles, most = pixels_of(&c->out) / FEWEST_PIXELS;
    int64_t parts = to_fill < most ? to_fill : most;
    return parts > 1 ? parts : 1;
}

static size_t scratch_bytes(const uw_gpu *gpu, const convolution *c) {
    size_t for_weight = (size_t)(count_parts(gpu, c) * uw_count(&c->weight)) * sizeof(float);
    size_t for_bias = uw_bias_by_threads.scratch_bytes(gpu, c);
    return for_weight > for_bias ? for_weight : for_bias;
}

static void launch(const uw_job *job, const convolution *c) {
    uw_tensor part = uw_part_of_weight(c, job->scratch);
    product p = uw_weight_product(c, &part, count_parts(&job->gpu, c));
    (job->rung == &uw_conv2d_backward_mma ? uw_multiply_with_mma : uw_multiply_on_cuda_cores)(job, &p);
    uw_add_parts(job, &c->weight, &part, p.parts, p.part_stride);
    if (c->bias.data) uw_bias_by_threads.launch(job, c);
}

const weight_method uw_weights_by_gathering = {scratch_bytes, launch};
