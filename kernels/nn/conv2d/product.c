#include "product.h"

#include <stdlib.h>

static digit digit_of(const uw_tensor *tensor, int which, int64_t down, int64_t across) {
    int64_t length = tensor->shape[which];
    return length > 1 ? (digit){length, tensor->strides[which], (int)down, (int)across} : (digit){length};
}

/* Digits of length 1 go to the slow end, so that the first says how the axis runs. */
static axis axis_of(digit fastest, digit middle, digit slowest) {
    digit given[DIGITS] = {fastest, middle, slowest};
    axis a = {.digits = {{1}, {1}, {1}}, .length = 1};
    for (int i = 0, kept = 0; i < DIGITS; i++) {
        a.length *= given[i].length;
        if (given[i].length > 1) a.digits[kept++] = given[i];
    }
    for (int i = 0; i < DIGITS - 1; i++) a.reciprocals[i] = UINT64_MAX / (uint64_t)a.digits[i].length;
    return a;
}

static axis one_digit(const uw_tensor *tensor, int which) {
    return axis_of(digit_of(tensor, which, 0, 0), (digit){1}, (digit){1});
}

static axis pixel_axis(const uw_tensor *images, int64_t down, int64_t across) {
    return axis_of(digit_of(images, COLUMN, 0, across), digit_of(images, ROW, down, 0),
                   digit_of(images, IMAGE, 0, 0));
}

/* A window's elements are numbered in the order in which x stores them. */
static axis window_axis(const convolution *c, const uw_tensor *like_weight, int64_t down, int64_t across) {
    digit column = digit_of(like_weight, TAP_COLUMN, 0, across),
          row = digit_of(like_weight, TAP_ROW, down, 0);
    digit channel = digit_of(like_weight, TAP_CHANNEL, 0, 0);
    return uw_channels_are_close(&c->in) ? axis_of(channel, column, row) : axis_of(column, row, channel);
}

static bool moves_in_chunks(const implicit_matrix *m, int64_t size) {
    int64_t per_chunk = UW_CHUNK_BYTES / size;
    const digit *run = (m->inner_is_close ? &m->inner : &m->outer)->digits;
    bool aligned = (uintptr_t)m->data % UW_CHUNK_BYTES == 0 && m->first % per_chunk == 0 &&
                   m->group_stride % per_chunk == 0;
    for (int i = 0; i < 2 * DIGITS; i++) {
        const digit *other = &(i < DIGITS ? &m->inner : &m->outer)->digits[i % DIGITS];
        aligned &= other == run || other->stride % per_chunk == 0;
    }
    return aligned && run->stride == 1 && run->length % per_chunk == 0 && !run->down && !run->across;
}

static uint64_t spacing_of(const axis *a) { return a->length > 1 ? llabs(a->digits[0].stride) : UINT64_MAX; }

static implicit_matrix finished(implicit_matrix m, const uw_tensor *tensor, int group_axis) {
    m.data = tensor->data;
    m.group_stride = tensor->shape[group_axis] > 1 ? tensor->strides[group_axis] : 0;
    m.inner_is_close = spacing_of(&m.inner) < spacing_of(&m.outer);
    m.in_chunks = moves_in_chunks(&m, (int64_t)uw_dtype_size(tensor->dtype));
    return m;
}

static implicit_matrix filters_by_window(const convolution *c, const uw_tensor *weight) {
    implicit_matrix m = {one_digit(weight, FILTER), window_axis(c, weight, 0, 0), .height = 1, .width = 1};
    return finished(m, weight, BANK);
}

static implicit_matrix filters_by_pixels(const convolution *c) {
    implicit_matrix m = {one_digit(&c->out, CHANNEL), pixel_axis(&c->out, 0, 0), .height = 1, .width = 1};
    return finished(m, &c->out, GROUP);
}

/* The unrolled matrix, as a view of x. */
static implicit_matrix patches(const convolution *c, bool sum_over_pixels) {
    const int64_t *strides = c->in.strides;
    uw_tensor corners = c->out, taps = c->weight;
    corners.strides[IMAGE] = strides[IMAGE];
    corners.strides[ROW] = strides[ROW] * c->down.stride;
    corners.strides[COLUMN] = strides[COLUMN] * c->across.stride;
    taps.strides[TAP_ROW] = strides[ROW] * c->down.dilation;
    taps.strides[TAP_COLUMN] = strides[COLUMN] * c->across.dilation;
    taps.strides[TAP_CHANNEL] = strides[CHANNEL];

    axis pixels = pixel_axis(&corners, c->down.stride, c->across.stride);
    axis window = window_axis(c, &taps, c->down.dilation, c->across.dilation);
    pixels.top = (int)-c->down.padding;
    pixels.left = (int)-c->across.padding;
    implicit_matrix m = {sum_over_pixels ? window : pixels, sum_over_pixels ? pixels : window,
                         .first = pixels.top * strides[ROW] + pixels.left * strides[COLUMN],
                         .height = (unsigned)c->in.shape[ROW], .width = (unsigned)c->in.shape[COLUMN]};
    return finished(m, &c->in, GROUP);
}

product uw_output_product(const convolution *c) {
    return (product){
        filters_by_window(c, &c->weight), patches(c, false), filters_by_pixels(c),        c->bias,
        .groups = c->out.shape[GROUP],    .parts = 1,        .depth_of_part = depth_of(c)};
}

product uw_weight_product(const convolution *c, const uw_tensor *part) {
    return (product){filters_by_pixels(c), patches(c, true), filters_by_window(c, part),
                     .groups = c->out.shape[GROUP], .sums_pixels = true};
}

void uw_cut_into_parts(product *p, const uw_gpu *gpu, int64_t count) {
    enum { TILE = 128, BLOCKS_PER_SM = 2, LONGEST_STEP = 64, SHORTEST_PART = 128 };
    int64_t tiles = p->groups * pieces_of(p->a.outer.length, TILE) * pieces_of(p->b.outer.length, TILE);
    int64_t depth = p->a.inner.length, wanted = tiles ? (int64_t)gpu->sms * BLOCKS_PER_SM / tiles : 1;
    int64_t even = pieces_of(depth, LONGEST_STEP * (wanted ? wanted : 1)) * LONGEST_STEP;
    p->depth_of_part = even > SHORTEST_PART ? even : SHORTEST_PART;
    p->parts = depth ? pieces_of(depth, p->depth_of_part) : 1;
    p->part_stride = count;
    p->d_is_f32 = true;
}

/* With only two parts, adding them up would cost what they save. */
static product output_in_parts(const uw_gpu *gpu, convolution c, uw_tensor *part, void *memory) {
    product whole = uw_output_product(&c);
    c.out = *part = uw_dense(memory, UW_F32, c.out.rank, c.out.shape);
    product cut = uw_output_product(&c);
    uw_cut_into_parts(&cut, gpu, uw_count(part));
    return cut.parts > 2 ? cut : whole;
}

size_t uw_output_parts_bytes(const uw_gpu *gpu, const convolution *c) {
    uw_tensor part;
    product p = output_in_parts(gpu, *c, &part, NULL);
    return (size_t)(p.parts * p.part_stride) * sizeof(float);
}

void uw_convolve_with(multiplier *multiply, const uw_job *job, const convolution *c, void *memory) {
    uw_tensor part;
    product p = output_in_parts(&job->gpu, *c, &part, memory);
    multiply(job, &p);
    if (p.parts > 1) uw_add_parts(job, &c->out, &part, p.parts, p.part_stride);
}

static bool fits(slide s, int64_t inputs, int64_t outputs, int64_t taps) {
    enum { FARTHEST = 1 << 29 };
    return inputs < FARTHEST &&
           llabs(s.padding) + (outputs - 1) * s.stride + (taps - 1) * s.dilation < FARTHEST;
}

const char *uw_too_big_to_gather(const convolution *c) {
    bool small = fits(c->down, c->in.shape[ROW], c->out.shape[ROW], c->weight.shape[TAP_ROW]) &&
                 fits(c->across, c->in.shape[COLUMN], c->out.shape[COLUMN], c->weight.shape[TAP_COLUMN]);
    return small ? NULL : "its places in an image have 32 bits";
}
