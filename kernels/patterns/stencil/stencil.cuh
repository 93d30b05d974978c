// What the rungs share: the grid, the formula, and the loop over passes.
#pragma once

#include "device/rung.cuh"
#include "stencil.h"

// One pass from x to y.
struct sweep {
    float *y;
    const float *x, *weights;
    int64_t planes, rows, columns;
};

struct point {
    int64_t plane, row, column;
};

DEVICE int64_t offset_of(const sweep &s, point p) {
    return (p.plane * s.rows + p.row) * s.columns + p.column;
}

DEVICE bool is_within(int64_t i, int64_t length) { return i >= 0 && i < length; }
DEVICE bool is_inner(int64_t i, int64_t length) { return i > 0 && i < length - 1; }

DEVICE bool is_within(const sweep &s, point p) {
    return is_within(p.plane, s.planes) && is_within(p.row, s.rows) && is_within(p.column, s.columns);
}

DEVICE bool is_inner(const sweep &s, point p) {
    return is_inner(p.plane, s.planes) && is_inner(p.row, s.rows) && is_inner(p.column, s.columns);
}

DEVICE float value_or_zero(const sweep &s, point p) { return is_within(s, p) ? s.x[offset_of(s, p)] : 0; }

// Weights, or the values that they multiply.
struct star {
    float at[POINTS];
};

DEVICE star weights_of(const sweep &s) {
    star weights;
#pragma unroll
    for (int i = 0; i < POINTS; i++) weights.at[i] = s.weights[i];
    return weights;
}

// Every rung adds in this order, so all give the same bits.
DEVICE float weigh(const star &weights, const star &values) {
    float sum = weights.at[0] * values.at[0];
#pragma unroll
    for (int i = 1; i < POINTS; i++) sum = fmaf(weights.at[i], values.at[i], sum);
    return sum;
}

// The outputs of one block. Boxes are numbered in the order of memory.
struct box {
    int planes, rows, columns;
};

static inline int64_t boxes_in(const sweep &s, box b) {
    return ceil_div(s.planes, b.planes) * ceil_div(s.rows, b.rows) * ceil_div(s.columns, b.columns);
}

// As {across, down}.
static inline __host__ __device__ uint2 boxes_in_plane(const sweep &s, box b) {
    return {(unsigned)ceil_div(s.columns, b.columns), (unsigned)ceil_div(s.rows, b.rows)};
}

DEVICE point corner_of_block(box b, uint2 boxes) {
    unsigned number = blockIdx.x;
    return {(int64_t)(number / boxes.x / boxes.y) * b.planes, (int64_t)(number / boxes.x % boxes.y) * b.rows,
            (int64_t)(number % boxes.x) * b.columns};
}

DEVICE point corner_of_block(const sweep &s, box b) { return corner_of_block(b, boxes_in_plane(s, b)); }

template <int STEPS_PER_PASS> static size_t spare_grid(const uw_job *job) {
    return job->options[STEPS] > STEPS_PER_PASS ? uw_count(&job->tensors[X]) * sizeof(float) : 0;
}

// Passes alternate between y and the spare grid, so that the last one ends in y.
template <int STEPS_PER_PASS, void (*pass)(const uw_job *, sweep, int steps)>
static void in_passes(const uw_job *job) {
    const int64_t *shape = job->tensors[X].shape;
    sweep s = {nullptr, data<float>(job, X), data<float>(job, WEIGHTS), shape[0], shape[1], shape[2]};
    if (job->options[STEPS] == 0) uw_copy(job, &job->tensors[Y], &job->tensors[X]);
    for (int left = job->options[STEPS]; left > 0; left -= STEPS_PER_PASS, s.x = s.y) {
        s.y = ceil_div(left, STEPS_PER_PASS) % 2 ? data<float>(job, Y) : (float *)job->scratch;
        pass(job, s, min(left, STEPS_PER_PASS));
    }
}

// Whether every row of both grids is made of aligned chunks.
static inline bool has_whole_chunks(const sweep &s) {
    return ((uintptr_t)s.x | (uintptr_t)s.y | s.columns * sizeof(float)) % UW_CHUNK_BYTES == 0;
}
