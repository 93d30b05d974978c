/* Batches of images. Their shape is always [N, C, H, W], as in PyTorch; NHWC is a choice of strides. */
#pragma once

#include "core/view.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the channels, axis 1, lie closer together in memory than the pixels do. Any rank from 3 up. */
bool uw_is_channels_last(const uw_tensor *tensor);

/* The same memory with axis 1 moved to the end. `arrange` does this to a view, and UW_DENSE then means NHWC.
 */
uw_tensor uw_with_channels_last(uw_tensor tensor);

/* For `infer`: an output with the dtype and rank of `like`, and channels-last strides if it has them. */
uw_tensor uw_images_like(const uw_tensor *like, const int64_t *shape);

/* How a window slides along one axis. Tap `k` of output `i` reads input i * stride - padding + k * dilation.
 */
typedef struct {
    int taps, stride, padding, dilation;
    int64_t inputs, outputs;
} uw_slide;

typedef struct {
    uw_slide down, across;
} uw_window;

/* An op with a window has these options first. */
enum { STRIDE_H, STRIDE_W, PADDING_H, PADDING_W, DILATION_H, DILATION_W, UW_WINDOW_OPTIONS };

/* The window of `taps_h` by `taps_w` over an image, for options that uw_check_window has passed. A stride
 * that is not set is the number of taps. With `ceil_mode` the last window may hang over the padding's end. */
uw_window uw_window_of(int64_t height, int64_t width, int64_t taps_h, int64_t taps_w, const double *options,
                       bool ceil_mode);

/* Refuses an `x` that is not [N, C, H, W], options out of range, and a window that does not fit. */
uw_status uw_check_window(const uw_tensor *x, int64_t taps_h, int64_t taps_w, const double *options,
                          bool ceil_mode);

#ifdef __cplusplus
}
#endif
