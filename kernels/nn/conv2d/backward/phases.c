/* The gradient of x, as convolutions of dy with the filters turned round.
 *
 * With a stride, a pixel of x is reached by only some of the taps, and which ones depends on its position
 * modulo the stride: its phase. The pixels of one phase, their taps and dy make a convolution with stride 1,
 * so nothing is multiplied by zeros that were stuffed between the outputs. */
#include "conv2d_backward.h"

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* Taps this far apart reach the same phase. */
static int64_t period_of(slide s) { return s.stride / greatest_common_divisor(s.stride, s.dilation); }

static int64_t phases_along(slide s, int64_t taps) { return taps < period_of(s) ? taps : period_of(s); }

static int64_t phases_down(const convolution *c) { return phases_along(c->down, c->weight.shape[TAP_ROW]); }
static int64_t phases_across(const convolution *c) {
    return phases_along(c->across, c->weight.shape[TAP_COLUMN]);
}

int64_t uw_count_phases(const convolution *c) { return phases_down(c) * phases_across(c); }

bool uw_skips_pixels(const convolution *c) { return uw_count_phases(c) < c->down.stride * c->across.stride; }

static void take_every(uw_tensor *tensor, int axis, int64_t first, int64_t step, int64_t count) {
    if (tensor->data && count > 0)
        tensor->data =
            (char *)tensor->data + first * tensor->strides[axis] * (int64_t)uw_dtype_size(tensor->dtype);
    tensor->shape[axis] = count;
    tensor->strides[axis] *= step;
}

static int64_t count_from(int64_t first, int64_t step, int64_t end) {
    return (end - first + step - 1) / step;
}

/* Narrows one axis of `turned` to the phase that `first_tap` reaches. The taps go from last to first. */
static slide narrow(convolution *turned, slide s, int pixel_axis, int tap_axis, int64_t first_tap) {
    int64_t period = period_of(s), taps = count_from(first_tap, period, turned->weight.shape[tap_axis]);
    int64_t last_tap = first_tap + (taps - 1) * period, reach = last_tap * s.dilation - s.padding;
    int64_t first_pixel = (reach % s.stride + s.stride) % s.stride;
    take_every(&turned->weight, tap_axis, last_tap, -period, taps);
    take_every(&turned->out, pixel_axis, first_pixel, s.stride,
               count_from(first_pixel, s.stride, turned->out.shape[pixel_axis]));
    return (slide){1, (reach - first_pixel) / s.stride, period * s.dilation / s.stride};
}

convolution uw_phase(const convolution *c, int64_t number) {
    convolution turned = {.out = c->in, .in = c->out, .weight = c->weight};
    for (int i = 0; i < 2; i++) {
        int to = i ? FILTER : TAP_CHANNEL, from = i ? TAP_CHANNEL : FILTER;
        turned.weight.shape[to] = c->weight.shape[from];
        turned.weight.strides[to] = c->weight.strides[from];
    }
    turned.down = narrow(&turned, c->down, ROW, TAP_ROW, number / phases_across(c));
    turned.across = narrow(&turned, c->across, COLUMN, TAP_COLUMN, number % phases_across(c));
    return turned;
}
