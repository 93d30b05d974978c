#include "convolution.h"

#include <stdlib.h>

/* The same memory with `axis` cut in two, the first of length `groups`. */
static uw_tensor in_groups(uw_tensor tensor, int axis, int64_t groups) {
    if (tensor.dtype == UW_NO_DTYPE) return (uw_tensor){0};
    for (int i = tensor.rank++; i > axis; i--) {
        tensor.shape[i] = tensor.shape[i - 1];
        tensor.strides[i] = tensor.strides[i - 1];
    }
    tensor.shape[axis] = groups;
    tensor.shape[axis + 1] /= groups;
    tensor.strides[axis] *= tensor.shape[axis + 1];
    return tensor;
}

static slide slide_of(const double *options) {
    return (slide){(int64_t)options[STRIDE_H], (int64_t)options[PADDING_H], (int64_t)options[DILATION_H]};
}

convolution uw_convolution_of(const uw_job *job, int out, int in, int weight, int bias) {
    int64_t groups = (int64_t)job->options[GROUPS];
    return (convolution){in_groups(job->tensors[out], GROUP, groups),
                         in_groups(job->tensors[in], GROUP, groups),
                         in_groups(job->tensors[weight], BANK, groups),
                         in_groups(job->tensors[bias], BANK, groups),
                         slide_of(job->options),
                         slide_of(job->options + 1)};
}

bool uw_channels_are_close(const uw_tensor *images) {
    int channels = images->shape[CHANNEL] > 1 ? CHANNEL : GROUP;
    if (images->shape[channels] == 1) return false;
    for (int axis = COLUMN; axis > IMAGE; axis--)
        if (images->shape[axis] > 1) return llabs(images->strides[channels]) < llabs(images->strides[axis]);
    return true;
}

static uw_tensor weight_copy(const convolution *c, void *memory) {
    uw_tensor rows = c->weight;
    int64_t per_chunk = UW_CHUNK_BYTES / (int64_t)uw_dtype_size(rows.dtype);
    rows.shape[TAP_CHANNEL] = (rows.shape[TAP_CHANNEL] + per_chunk - 1) / per_chunk * per_chunk;
    return uw_dense(memory, rows.dtype, rows.rank, rows.shape);
}

size_t uw_weight_copy_bytes(const uw_gpu *gpu, const convolution *c) {
    (void)gpu;
    uw_tensor turned = uw_transposed(c->weight); /* the rows need not be evenly spaced */
    if (uw_has_layout(&turned, UW_COLUMNS | UW_ALIGNED)) return 0;
    uw_tensor copy = weight_copy(c, NULL);
    return (size_t)uw_count(&copy) * uw_dtype_size(copy.dtype);
}

convolution uw_with_weight_in_rows(const uw_job *job, const convolution *c) {
    convolution packed = *c;
    if (uw_weight_copy_bytes(&job->gpu, c) == 0) return packed;
    packed.weight = weight_copy(c, job->scratch);
    packed.weight.shape[TAP_CHANNEL] = c->weight.shape[TAP_CHANNEL];
    uw_copy(job, &packed.weight, &c->weight);
    return packed;
}

/* Strips load an input for each filter. That beats an empty tile while the loads are coalesced and there are
 * strips enough, but never beats the tensor cores. */
bool uw_suits_strips(const convolution *c) {
    enum { FEW = 4, OUTPUTS_FOR_EACH_TERM = 512, PIXELS_THAT_FILL = 1 << 16 };
    if (c->out.shape[CHANNEL] > FEW) return false;
    bool are_enough =
        uw_count(&c->out) / OUTPUTS_FOR_EACH_TERM >= depth_of(c) || pixels_of(&c->out) >= PIXELS_THAT_FILL;
    return c->in.shape[CHANNEL] <= FEW ||
           (c->out.dtype == UW_F32 && !uw_channels_are_close(&c->in) && are_enough);
}

/* TMA fetches a whole box for each tap. The boxes that folding saves must pay for the copy, and its launches.
 */
bool uw_suits_folding(const uw_gpu *gpu, const convolution *c) {
    enum { CHANNELS_IN_BOX = 64, BOXES_FOR_COPY = 3, BOXES_FOR_LAUNCHES = 1 << 18 };
    if (c->in.shape[CHANNEL] < CHANNELS_IN_CHUNK) return true;
    int64_t taps = c->weight.shape[TAP_COLUMN],
            boxes = pieces_of(taps * padded_channels(&c->in), CHANNELS_IN_BOX);
    int64_t saved = c->out.shape[ROW] * c->out.shape[COLUMN] * c->weight.shape[TAP_ROW] * (taps - boxes) -
                    c->in.shape[ROW] * c->in.shape[COLUMN] * BOXES_FOR_COPY;
    return gpu->arch == 90 && c->in.shape[IMAGE] * saved > BOXES_FOR_LAUNCHES;
}

bool uw_suits_tma(const convolution *c) { return c->in.shape[CHANNEL] > CHANNELS_IN_CHUNK; }
