// Windows overlap, so scattering dy would need atomics and its sums would not repeat. Instead a thread owns a
// quad of dx, along the depth if there is any and along the row if not, and visits each window over it. It
// does so for several rows a stride apart: those meet their windows at the same taps, so they share all the
// tests.
#include "../window.cuh"
#include "device/strided.cuh"
#include "pool2d_backward.h"

constexpr int THREADS = 256, ROWS = 4;

template <typename T> struct gathering : pool_shape {
    T *dx;
    const T *dy;
    const int64_t *indices;
    unsigned *bad_data;
    bool aligned; // whole quads can be moved
    int64_t threads;
    divisor depth_quads, columns, phases, bands, column_stride;
};

// What one thread owns: ROWS quads, the first at this place.
struct quads {
    int64_t image, row, column, channel;
    int64_t last_window_row; // the lowest row of windows that starts at or above `row`
    int tap_row;             // how far below that window's top `row` is
    int length;              // of the quad, which the end of the row or depth may cut
};

template <bool DEEP, typename T> DEVICE quads quads_of_thread(const gathering<T> &g) {
    uint64_t number = thread_in_grid();
    quads mine;
    mine.channel = DEEP ? divide(number, g.depth_quads) * QUAD : 0;
    mine.column = divide(number, g.columns) * (DEEP ? 1 : QUAD);
    int64_t phase = divide(number, g.phases), band = divide(number, g.bands);
    mine.image = number;
    mine.row = band * ROWS * g.down.stride + phase;
    unsigned below_padding = (unsigned)phase + g.down.padding, whole_strides = below_padding / g.down.stride;
    mine.last_window_row = band * ROWS + whole_strides;
    mine.tap_row = below_padding - whole_strides * g.down.stride;
    mine.length = min(DEEP ? g.depth - mine.channel : g.across.inputs - mine.column, (int64_t)QUAD);
    return mine;
}

DEVICE bool is_a_tap(const uw_slide &axis, int64_t from_start) {
    return from_start >= 0 && from_start < span_of(axis) &&
           (axis.dilation == 1 || from_start % axis.dilation == 0);
}

// What a quad reads of one window: a value for each of its channels, or the one that all its columns share.
template <bool DEEP, typename T> DEVICE quad<T> load_window(const T *from, bool aligned, int length) {
    if (!DEEP) return {*from, *from, *from, *from};
    if (aligned) return *(const quad<T> *)from;
    quad<T> part = {};
#pragma unroll
    for (int w = 0; w < QUAD; w++)
        if (w < length) part.at[w] = from[w];
    return part;
}

template <bool MAX, bool DEEP, typename T>
__global__ void __launch_bounds__(THREADS) pool2d_backward_gather(const __grid_constant__ gathering<T> g) {
    quads mine = quads_of_thread<DEEP>(g);
    uint64_t last_window = mine.column + (DEEP ? 0 : QUAD - 1) + g.across.padding;
    divide(last_window, g.column_stride);
    last_window = min((int64_t)last_window, g.across.outputs - 1);
    int64_t pitch = g.across.outputs * g.depth, rows_apart = g.down.stride * g.across.inputs;
    int64_t first_place = mine.row * g.across.inputs + mine.column;
    uint64_t pixels = g.down.inputs * g.across.inputs;
    float sums[ROWS][QUAD] = {};
    bool any_bad = false;
    wait_for_earlier_kernels();
    if (thread_in_grid() >= g.threads) return;

    int64_t window_row = mine.last_window_row;
    for (int64_t tap_row = mine.tap_row; tap_row < span_of(g.down); tap_row += g.down.stride, window_row--) {
        if (!is_a_tap(g.down, tap_row)) continue;
        bool exists[ROWS];
        float shares[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            exists[i] = (uint64_t)(window_row + i) < g.down.outputs;
            if (!MAX) shares[i] = exists[i] ? taps_of(g.down, window_row + i).share : 0;
        }
        int64_t window = last_window, tap = mine.column + g.across.padding - window * g.across.stride;
        int64_t at = (mine.image * g.down.outputs + window_row) * pitch + window * g.depth + mine.channel;
#pragma unroll 1
        for (; window >= 0 && tap < span_of(g.across); window--, tap += g.across.stride, at -= g.depth) {
            quad<T> dy[ROWS] = {};
            quad<int64_t> indices[ROWS];
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                indices[i] = {-1, -1, -1, -1};
                if (!exists[i]) continue;
                dy[i] = load_window<DEEP>(g.dy + at + i * pitch, g.aligned, mine.length);
                if (MAX) indices[i] = load_window<DEEP>(g.indices + at + i * pitch, g.aligned, mine.length);
            }
            float share = MAX ? 1 : taps_of(g.across, window).share;
#pragma unroll
            for (int w = 0; w < QUAD; w++) {
                bool covered = !MAX && is_a_tap(g.across, DEEP ? tap : tap + w);
#pragma unroll
                for (int i = 0; i < ROWS; i++) {
                    if constexpr (MAX) {
                        any_bad |= (uint64_t)indices[i].at[w] + 1 > pixels;
                        if (indices[i].at[w] - (first_place + i * rows_apart) == (DEEP ? 0 : w))
                            sums[i][w] += (float)dy[i].at[w];
                    } else if (covered) {
                        sums[i][w] += (float)dy[i].at[w] * (shares[i] * share);
                    }
                }
            }
        }
    }

    if (any_bad) report_bad_data(g.bad_data, UW_BAD_INDEX);
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        if (mine.row + (int64_t)i * g.down.stride >= g.down.inputs) break;
        T *dx = g.dx + (mine.image * pixels + first_place + i * rows_apart) * g.depth + mine.channel;
        if (g.aligned) store_quad(dx, sums[i]);
#pragma unroll
        for (int w = 0; w < QUAD; w++)
            if (!g.aligned && w < mine.length) dx[w] = sums[i][w];
    }
}

template <typename T> static void run(const uw_job *job) {
    gathering<T> g = {pool_shape_of(job, &job->tensors[DX]), data<T>(job, DX), data<T>(job, DY),
                      data<int64_t>(job, INDICES), job->bad_data};
    bool deep = g.depth > 1;
    g.aligned = (deep ? g.depth : g.across.inputs) % QUAD == 0 && starts_on_a_quad(g.dx) &&
                (!deep || (starts_on_a_quad(g.dy) && starts_on_a_quad(g.indices)));
    g.depth_quads = divisor_of(ceil_div(g.depth, QUAD));
    g.columns = divisor_of(ceil_div(g.across.inputs, deep ? 1 : QUAD));
    g.phases = divisor_of(min((int64_t)g.down.stride, g.down.inputs));
    g.bands = divisor_of(ceil_div(g.down.inputs, (int64_t)ROWS * g.down.stride));
    g.column_stride = divisor_of(g.across.stride);
    g.threads = g.images * g.bands.value * g.phases.value * g.columns.value * g.depth_quads.value;
    auto kernel =
        g.indices ? (deep ? pool2d_backward_gather<true, true, T> : pool2d_backward_gather<true, false, T>)
                  : (deep ? pool2d_backward_gather<false, true, T> : pool2d_backward_gather<false, false, T>);
    launch(job, kernel, {ceil_div(g.threads, THREADS), THREADS}, g);
}

RUNG(pool2d_backward_gather) = {
    .name = "gather",
    .idea = "each element of dx adds up the windows over it",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .launch = EACH_FLOAT(run),
};
