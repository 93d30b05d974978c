/* The weight's gradient for images of few channels: that of the folded weight, without its padding. */
#include "conv2d_backward.h"

static const weight_method *method_for(const uw_gpu *gpu, const convolution *folded) {
    return uw_can_map(gpu, folded) ? &uw_weights_by_tma : &uw_weights_by_mma;
}

static size_t scratch_bytes(const uw_gpu *gpu, const convolution *c) {
    size_t bytes;
    convolution folded = uw_folded(c, NULL, &bytes);
    return bytes + method_for(gpu, &folded)->scratch_bytes(gpu, &folded);
}

static void launch(const uw_job *job, const convolution *c) {
    size_t bytes;
    convolution folded = uw_folded(c, job->scratch, &bytes);
    uw_fold_images(job, &folded, c);
    uw_job rest = *job;
    rest.scratch = (char *)job->scratch + bytes;
    method_for(&job->gpu, &folded)->launch(&rest, &folded);

    uw_tensor unfolded = folded.weight;
    unfolded.shape[TAP_COLUMN] = c->weight.shape[TAP_COLUMN];
    unfolded.strides[TAP_COLUMN] = padded_channels(&c->in);
    unfolded.shape[TAP_CHANNEL] = c->weight.shape[TAP_CHANNEL];
    uw_copy(job, &c->weight, &unfolded);
}

const weight_method uw_weights_by_folding = {scratch_bytes, launch};
