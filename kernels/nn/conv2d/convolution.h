/* A convolution as the kernels see it. The forward pass is one. The gradient of x is a few more, and the
 * gradients of the weight and the bias read the same description the other way round. */
#pragma once

#include "core/images.h"
#include "core/rung.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { GROUPS = UW_WINDOW_OPTIONS, CONV2D_OPTIONS };

enum { IMAGE, ROW, COLUMN, GROUP, CHANNEL };             /* the axes of `in` and `out` */
enum { BANK, FILTER, TAP_ROW, TAP_COLUMN, TAP_CHANNEL }; /* of `weight`: a bank of filters for each group */

/* Tap `t` of output `i` reads input i * stride - padding + t * dilation, or zero outside the image. */
typedef struct {
    int64_t stride, padding, dilation;
} slide;

typedef struct {
    uw_tensor out, in, weight;
    uw_tensor bias; /* [BANK, FILTER], or absent */
    slide down, across;
} convolution;

/* From tensors whose channels have been moved to the last axis. Any but `out` may be absent. */
convolution uw_convolution_of(const uw_job *job, int out, int in, int weight, int bias);

static inline int64_t pieces_of(int64_t length, int64_t piece) { return (length + piece - 1) / piece; }

static inline int64_t pixels_of(const uw_tensor *images) {
    return images->shape[IMAGE] * images->shape[ROW] * images->shape[COLUMN];
}

static inline int64_t taps_of(const convolution *c) {
    return c->weight.shape[TAP_ROW] * c->weight.shape[TAP_COLUMN];
}

/* How many products go into one output. */
static inline int64_t depth_of(const convolution *c) { return taps_of(c) * c->weight.shape[TAP_CHANNEL]; }

/* Whether a pixel's channels lie closer together than the pixels do. */
bool uw_channels_are_close(const uw_tensor *images);

/* Kernels that load 16 bytes at a time need weights in aligned rows. Where they are not, this is the size of
 * a copy in the job's scratch memory, and the convolution with that copy made. */
size_t uw_weight_copy_bytes(const uw_gpu *gpu, const convolution *c);
convolution uw_with_weight_in_rows(const uw_job *job, const convolution *c);

/* total = the sum of `count` f32 tensors like `first`, each `spacing` elements after the one before. */
void uw_add_parts(const uw_job *job, const uw_tensor *total, const uw_tensor *first, int64_t count,
                  int64_t spacing);

/* The same for `c->weight` and the optional `c->bias`, in one launch. */
void uw_add_parts_of_both(const uw_job *job, const convolution *c, const uw_tensor *weights,
                          const uw_tensor *biases, int64_t count, int64_t spacing);

/* One way to compute a convolution. */
typedef struct {
    const char *(*objection)(const convolution *c);                   /* optional */
    size_t (*scratch_bytes)(const uw_gpu *gpu, const convolution *c); /* optional */
    void (*launch)(const uw_job *job, const convolution *c);
} method;

extern const method uw_by_strips, uw_by_cuda_cores, uw_by_mma, uw_by_tma, uw_by_halo, uw_by_folding,
    uw_by_winograd;

/* TMA's method, for a few convolutions in one launch. They have the same number of filters and the same bias,
 * and their weights are in rows already. */
enum { CONV2D_MOST_AT_ONCE = 4 };
void uw_convolve_by_tma(const uw_job *job, const convolution *c, int count);

/* The shared memory that rungs with those methods must ask for. */
enum { CONV2D_MMA_SHARED_BYTES = 79 * 1024, CONV2D_TMA_SHARED_BYTES = 224 * 1024 + 256 };

/* For images of few channels: see 08_folded.cu. `uw_folded` describes copies of x and the
 * weight at the start of `memory`, and `uw_fold_images` makes the copy of x. */
enum { CHANNELS_IN_CHUNK = 8, MOST_FOLDED_CHANNELS = 32 };
static inline int64_t padded_channels(const uw_tensor *of) {
    return pieces_of(of->shape[CHANNEL], CHANNELS_IN_CHUNK) * CHANNELS_IN_CHUNK;
}
convolution uw_folded(const convolution *c, void *memory, size_t *bytes);
void uw_fold_images(const uw_job *job, const convolution *folded, const convolution *c);

/* Whether this GPU's TMA can take a convolution whose channels are last. */
bool uw_can_map(const uw_gpu *gpu, const convolution *folded);

/* For `choose`: whether a method is the fastest, of those that apply. */
bool uw_suits_strips(const convolution *c);
bool uw_suits_folding(const uw_gpu *gpu, const convolution *c);
bool uw_suits_tma(const convolution *c);
bool uw_suits_halo(const uw_gpu *gpu, const convolution *c);

/* The build for AMD leaves out the rungs that define these, and only rungs that never apply there use them.
 */
#if defined(UPWARP_HIP) && !defined(__cplusplus)
#pragma weak uw_by_mma
#pragma weak uw_by_tma
#pragma weak uw_by_halo
#pragma weak uw_by_folding
#pragma weak uw_by_winograd
#pragma weak uw_convolve_by_tma
#pragma weak uw_folded
#pragma weak uw_fold_images
#pragma weak uw_can_map
#pragma weak uw_suits_halo
#pragma weak uw_multiply_with_mma
#pragma weak uw_weights_by_tma
#endif

#ifdef __cplusplus
}
#endif
