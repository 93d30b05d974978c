// Where the outputs make too few tiles to fill the GPU, the sum is cut into parts. The first part's sums go
// to the output and the others' to the workspace, and a last kernel adds them up in a fixed order.
#pragma once

#include "factors.cuh"

struct parts {
    int count;
    int64_t tiles, steps; // of the output, and of the sum
    float2 *others;       // [count - 1][outputs]
};

// The count that takes the least time, given that blocks run in waves of `slots`, and that a block spends as
// long as `overhead` steps on starting and ending.
static inline parts cut_into_parts(const uw_job *job, int64_t tiles, int64_t steps, int slots, int overhead) {
    constexpr int MOST_WAVES = 8;
    auto time = [&](int n) { return ceil_div(tiles * n, slots) * (ceil_div(steps, n) + overhead); };
    int best = 1;
    for (int n = 2; n <= steps && tiles * n <= MOST_WAVES * slots; n++)
        if (time(n) < 0.95 * time(best)) best = n;
    return {best, tiles, steps, (float2 *)job->scratch};
}

static inline size_t bytes_of_parts(const uw_job *job, parts p) {
    return (p.count - 1) * targets_of(extents_of(job)) * sizeof(float2);
}

// A block's tile, the steps of the sum that it takes, and where its sums go.
struct share {
    int64_t tile, first, end;
    float2 *sums;
};

DEVICE share share_of_block(const transform &t, parts p) {
    int64_t part = blockIdx.x / (unsigned)p.tiles, outputs = t.is_forward ? t.samples : t.voxels;
    return {blockIdx.x % (unsigned)p.tiles, p.steps * part / p.count, p.steps * (part + 1) / p.count,
            part ? p.others + (part - 1) * outputs : t.y};
}

// In f64, since mixing passes a large sum's rounding on to its mirror image, which may be small.
DEVICE float2 total_of_parts(const transform &t, parts p, int64_t i, int64_t outputs) {
    double real = t.y[i].x, imaginary = t.y[i].y;
#pragma unroll 8
    for (int part = 1; part < p.count; part++) {
        float2 sum = p.others[(part - 1) * outputs + i];
        real += sum.x, imaginary += sum.y;
    }
    return {(float)real, (float)imaginary};
}

static __global__ void add_parts(transform t, parts p, int64_t outputs) {
    wait_for_earlier_kernels();
    int64_t i = thread_in_grid();
    if (i < outputs) t.y[i] = total_of_parts(t, p, i, outputs);
}

// A thread owns a voxel and its mirror image.
static __global__ void add_parts_and_mix(transform t, parts p) {
    wait_for_earlier_kernels();
    int64_t half = ceil_div(t.columns, 2), line = thread_in_grid() / half, column = thread_in_grid() % half;
    if (line >= t.lines) return;
    int64_t left = line * t.columns + column, right = (line + 1) * t.columns - 1 - column;
    float2 of_left = total_of_parts(t, p, left, t.voxels), of_right = total_of_parts(t, p, right, t.voxels);
    t.y[left] = mix(of_left, of_right);
    t.y[right] = mix(of_right, of_left);
}

template <typename Factor> static void finish_parts(const uw_job *job, const transform &t, parts p) {
    constexpr int THREADS = 128;
    if (IS_MIRRORED<Factor> && !t.is_forward)
        launch(job, add_parts_and_mix, {ceil_div(t.lines * ceil_div(t.columns, 2), THREADS), THREADS}, t, p);
    else if (p.count > 1)
        launch(job, add_parts, {ceil_div(targets_of(t), THREADS), THREADS}, t, p, targets_of(t));
}
