#include "core/images.h"

#include "core/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

bool uw_is_channels_last(const uw_tensor *tensor) {
    if (tensor->rank < 3 || tensor->shape[1] == 1) return false;
    for (int i = tensor->rank - 1; i > 1; i--)
        if (tensor->shape[i] > 1) return llabs(tensor->strides[1]) < llabs(tensor->strides[i]);
    return false;
}

uw_tensor uw_with_channels_last(uw_tensor tensor) {
    uw_tensor moved = tensor;
    for (int i = 1; i < tensor.rank; i++) {
        int from = i + 1 < tensor.rank ? i + 1 : 1;
        moved.shape[i] = tensor.shape[from];
        moved.strides[i] = tensor.strides[from];
    }
    return moved;
}

uw_tensor uw_images_like(const uw_tensor *like, const int64_t *shape) {
    uw_tensor images = uw_dense(NULL, like->dtype, like->rank, shape);
    if (!uw_is_channels_last(like)) return images;
    images.strides[1] = 1;
    for (int i = 2; i < images.rank; i++)
        images.strides[i] = (int64_t)((uint64_t)images.strides[i] * shape[1]);
    return images;
}

/* `options` starts at this axis's stride. */
static uw_slide slide_of(int64_t inputs, int64_t taps, const double *options, bool ceil_mode) {
    int stride = isnan(options[STRIDE_H]) ? (int)taps : (int)options[STRIDE_H];
    uw_slide s = {(int)taps, stride, (int)options[PADDING_H], (int)options[DILATION_H], inputs};
    int64_t room =
        inputs + 2 * (int64_t)s.padding - (taps - 1) * s.dilation - 1 + (ceil_mode ? stride - 1 : 0);
    s.outputs = room < 0 ? 0 : room / stride + 1;
    /* A window that would start in the far padding is dropped. */
    if (ceil_mode && (s.outputs - 1) * stride >= inputs + s.padding) s.outputs--;
    return s;
}

uw_window uw_window_of(int64_t height, int64_t width, int64_t taps_h, int64_t taps_w, const double *options,
                       bool ceil_mode) {
    return (uw_window){slide_of(height, taps_h, options, ceil_mode),
                       slide_of(width, taps_w, options + 1, ceil_mode)};
}

static uw_status check_range(const char *name, int axis, double value, int least) {
    enum { MOST = 1 << 30 };
    if (!(value < least || value > MOST)) return UW_OK;
    return uw_invalid("%s_%c is %.0f; expected %d to 2^30", name, "hw"[axis], value, least);
}

uw_status uw_check_window(const uw_tensor *x, int64_t taps_h, int64_t taps_w, const double *options,
                          bool ceil_mode) {
    if (x->rank != 4) return uw_invalid("x has shape %s; expected [N, C, H, W]", uw_shape_words(x).text);
    for (int axis = 0; axis < 2; axis++) {
        int64_t taps = axis ? taps_w : taps_h;
        UW_TRY(check_range("kernel", axis, (double)taps, 1));
        UW_TRY(check_range("stride", axis, options[STRIDE_H + axis], 1));
        UW_TRY(check_range("padding", axis, options[PADDING_H + axis], 0));
        UW_TRY(check_range("dilation", axis, options[DILATION_H + axis], 1));
        uw_slide s = slide_of(x->shape[2 + axis], taps, options + axis, ceil_mode);
        if (s.outputs < 1)
            return uw_invalid("x has shape %s; expected its %s, with %d of padding on each side, to hold a "
                              "window that spans %" PRId64,
                              uw_shape_words(x).text, axis ? "width" : "height", s.padding,
                              (taps - 1) * s.dilation + 1);
    }
    return UW_OK;
}
