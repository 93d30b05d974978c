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

int64_t uw_count_phases(const convolution *turned) { return phases_down(turned) * phases_across(turned); }

bool uw_skips_pixels(const convolution *turned) {
    return uw_count_phases(turned) < turned->down.stride * turned->across.stride;
}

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

convolution uw_turned(const convolution *c) {
    convolution turned = {
        .out = c->in, .in = c->out, .weight = c->weight, .down = c->down, .across = c->across};
    uw_tensor *weight = &turned.weight;
    for (int i = 0; i < 2; i++) {
        int to = i ? FILTER : TAP_CHANNEL, from = i ? TAP_CHANNEL : FILTER, taps = TAP_ROW + i;
        weight->shape[to] = c->weight.shape[from];
        weight->strides[to] = c->weight.strides[from];
        take_every(weight, taps, weight->shape[taps] - 1, -1, weight->shape[taps]);
    }
    return turned;
}

/* Narrows one axis of `phase` to `first_tap`, the taps that go with it, and the pixels that they reach. */
static slide narrow(convolution *phase, slide s, int pixel_axis, int tap_axis, int64_t first_tap) {
    int64_t period = period_of(s), taps = phase->weight.shape[tap_axis];
    int64_t reach = (taps - 1 - first_tap) * s.dilation - s.padding;
    int64_t first_pixel = (reach % s.stride + s.stride) % s.stride;
    take_every(&phase->weight, tap_axis, first_tap, period, count_from(first_tap, period, taps));
    take_every(&phase->out, pixel_axis, first_pixel, s.stride,
               count_from(first_pixel, s.stride, phase->out.shape[pixel_axis]));
    return (slide){1, (reach - first_pixel) / s.stride, period * s.dilation / s.stride};
}

convolution uw_phase(const convolution *turned, int64_t number) {
    convolution phase = *turned;
    phase.down = narrow(&phase, turned->down, ROW, TAP_ROW, number / phases_across(turned));
    phase.across = narrow(&phase, turned->across, COLUMN, TAP_COLUMN, number % phases_across(turned));
    return phase;
}
