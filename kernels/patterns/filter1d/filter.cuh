// What the rungs of filter1d and filter2d share: the problem, and what lies beyond an edge.
#pragma once

#include "device/rung.cuh"
#include "filter.h"

#include <upwarp/patterns.h>

// One axis of the problem. Output i is the sum over taps t of weights[t] * x[i - before + t].
struct extent {
    int64_t length;
    int taps, before;
};

struct filtering {
    float *y;
    const float *x, *weights;
    int64_t images;
    extent down, across;
    uw_border border;
};

static inline extent extent_of(const uw_job *job, int axis) {
    int taps = job->tensors[WEIGHTS].shape[axis];
    return {job->tensors[X].shape[axis + 1], taps, (taps - 1) / 2};
}

static inline filtering filtering_of(const uw_job *job) {
    return {
        data<float>(job, Y), data<float>(job, X), data<float>(job, WEIGHTS),      job->tensors[X].shape[0],
        extent_of(job, 0),   extent_of(job, 1),   (uw_border)job->options[BORDER]};
}

// Sums directly each tile of y that holds a NaN.
void uw_filter1d_replace_nans(const uw_job *job);

// The index whose value stands at `i`, or a negative one for a zero. No output depends on what lies beyond
// one reflection, but the last tile may ask for it.
template <typename Index> DEVICE Index source_of(Index i, Index length, uw_border border) {
    if (i >= 0 && i < length) return i;
    if (border == UW_BORDER_REPLICATE) return i < 0 ? 0 : length - 1;
    Index mirrored = i < 0 ? -i : 2 * (length - 1) - i;
    return border == UW_BORDER_REFLECT && mirrored < length ? mirrored : -1;
}

DEVICE float sample(const filtering &f, int64_t image, int64_t row, int64_t column) {
    row = source_of(row, f.down.length, f.border);
    column = source_of(column, f.across.length, f.border);
    return row < 0 || column < 0 ? 0 : f.x[(image * f.down.length + row) * f.across.length + column];
}

DEVICE float sample(const filtering &f, int64_t signal, int64_t i) {
    i = source_of(i, f.across.length, f.border);
    return i < 0 ? 0 : f.x[signal * f.across.length + i];
}

// The first output of a block's tile. Tiles are numbered along rows, then down, then through the images.
struct corner {
    int64_t image, row, column;
};

static inline int64_t tiles_of(const filtering &f, int height, int width) {
    return f.images * ceil_div(f.down.length, height) * ceil_div(f.across.length, width);
}

DEVICE corner corner_of(const filtering &f, unsigned tile, int height, int width) {
    unsigned across = ceil_div(f.across.length, width), down = ceil_div(f.down.length, height);
    return {tile / across / down, (int64_t)(tile / across % down) * height, (int64_t)(tile % across) * width};
}

DEVICE void write_output(const filtering &f, corner at, int row, int column, float value) {
    if (at.row + row < f.down.length && at.column + column < f.across.length)
        f.y[(at.image * f.down.length + at.row + row) * f.across.length + at.column + column] = value;
}
