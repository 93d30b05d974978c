// The direct rung spends most of its time finding windows. Here a thread owns a quad of dx, along the depth
// if there is any and along the row if not, in each of several rows a stride apart. Those rows meet their
// windows at the same taps, so they share the search.
#include "device/strided.cuh"
#include "gather.cuh"

constexpr int THREADS = 128, ROWS = 4;
constexpr int NOWHERE = -2 * QUAD; // further than a quad from any index

struct sharing {
    divisor depth_quads, columns, phases, bands, row_stride, column_stride;
    int span_down, span_across;
    int64_t threads;
    bool aligned; // whole quads can be moved
};

// What one thread owns: ROWS quads, the first at this place.
struct quads {
    int image, row, column, channel;
    int length; // the end of the row or of the depth may cut a quad short
};

template <bool DEEP> DEVICE quads quads_of_thread(const pool_shape &g, const sharing &s) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    int channel = DEEP ? divide(number, s.depth_quads) * QUAD : 0;
    int column = divide(number, s.columns) * (DEEP ? 1 : QUAD);
    int phase = divide(number, s.phases), band = divide(number, s.bands);
    return {(int)number, band * ROWS * g.down.stride + phase, column, channel,
            min(DEEP ? (int)g.depth - channel : (int)g.across.inputs - column, QUAD)};
}

DEVICE int quotient_of(uint32_t number, divisor by) {
    divide(number, by);
    return number;
}

// What a thread reads of one column of windows. Along a row, a quad's elements all share one value.
struct windows {
    quad<float> dy[ROWS];
    quad<int64_t> indices[ROWS];
};

template <bool MAX, bool DEEP, typename T>
DEVICE windows load_windows(const gathering<T> &g, int64_t at, const uint32_t *offsets, bool aligned,
                            int length) {
    windows loaded;
    if (DEEP && aligned) {
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            loaded.dy[i] = load_quad(bytes_after(g.dy + at, offsets[i] * sizeof(T)));
            if (MAX)
                loaded.indices[i] =
                    *(const quad<int64_t> *)bytes_after(g.indices + at, offsets[i] * sizeof(int64_t));
        }
        return loaded;
    }
#pragma unroll
    for (int i = 0; i < ROWS * QUAD; i++) {
        uint32_t offset = offsets[i / QUAD] + (DEEP ? min(i % QUAD, length - 1) : 0);
        loaded.dy[i / QUAD].at[i % QUAD] = *bytes_after(g.dy + at, offset * sizeof(T));
        if (MAX)
            loaded.indices[i / QUAD].at[i % QUAD] = *bytes_after(g.indices + at, offset * sizeof(int64_t));
    }
    return loaded;
}

template <bool MAX, bool DEEP, typename T>
__global__ void __launch_bounds__(THREADS)
    pool2d_backward_quads(const __grid_constant__ gathering<T> g, const __grid_constant__ sharing s) {
    quads mine = quads_of_thread<DEEP>(g, s);
    int height = g.down.inputs, width = g.across.inputs, depth = g.depth, window_rows = g.down.outputs;
    int last_window =
        min(quotient_of(mine.column + (DEEP ? 0 : QUAD - 1) + g.across.padding, s.column_stride),
            (int)g.across.outputs - 1);
    int pitch = (int)g.across.outputs * depth, rows_apart = g.down.stride * width,
        first_place = mine.row * width + mine.column;
    int64_t image_start = (int64_t)mine.image * (window_rows * pitch) + mine.channel;
    float sums[ROWS][QUAD] = {};
    bool any_bad = false;
    wait_for_earlier_kernels();
    if (thread_in_grid() >= s.threads) return;

    int window_row = quotient_of(mine.row + g.down.padding, s.row_stride);
    for (int tap_row = mine.row + g.down.padding - window_row * g.down.stride; tap_row < s.span_down;
         tap_row += g.down.stride, window_row--) {
        if (g.down.dilation > 1 && !is_a_tap(g.down, tap_row)) continue;
        uint32_t offsets[ROWS]; // a row of windows that does not exist loads the nearest one, and ignores it
        float shares[ROWS];
        int places[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            int nearest = max(min(window_row + i, window_rows - 1), 0);
            offsets[i] = nearest * pitch;
            shares[i] = nearest == window_row + i && !MAX ? share_of(g.down, nearest) : 0;
            places[i] = nearest == window_row + i ? first_place + i * rows_apart : NOWHERE;
        }
        int window = last_window, tap = mine.column + g.across.padding - window * g.across.stride;
#pragma unroll 1
        for (; window >= 0 && tap < s.span_across; window--, tap += g.across.stride) {
            if (DEEP && g.across.dilation > 1 && !is_a_tap(g.across, tap)) continue;
            windows loaded =
                load_windows<MAX, DEEP>(g, image_start + window * depth, offsets, s.aligned, mine.length);
            float share = MAX ? 1 : share_of(g.across, window);
#pragma unroll
            for (int w = 0; w < QUAD; w++) {
                bool covered = MAX || DEEP || is_a_tap(g.across, tap + w);
#pragma unroll
                for (int i = 0; i < ROWS; i++) {
                    if constexpr (MAX) {
                        any_bad |= is_bad_index(loaded.indices[i].at[w], (uint32_t)(height * width));
                        if ((int)loaded.indices[i].at[w] - places[i] == (DEEP ? 0 : w))
                            sums[i][w] += loaded.dy[i].at[w];
                    } else if (covered && shares[i] != 0) {
                        sums[i][w] += loaded.dy[i].at[w] * (shares[i] * share);
                    }
                }
            }
        }
    }

    if (any_bad) report_bad_data(g.bad_data, UW_BAD_INDEX);
    T *dx = g.dx + (int64_t)mine.image * (height * width * depth) + (first_place * depth + mine.channel);
#pragma unroll
    for (int i = 0; i < ROWS; i++, dx += rows_apart * depth) {
        if (mine.row + i * g.down.stride >= height) break;
        if (s.aligned) {
            store_quad(dx, sums[i]);
            continue;
        }
#pragma unroll
        for (int w = 0; w < QUAD; w++)
            if (w < mine.length) dx[w] = sums[i][w];
    }
}

static sharing sharing_of(const pool_shape &g) {
    sharing s = {divisor_of(ceil_div(g.depth, QUAD)),
                 divisor_of(ceil_div(g.across.inputs, g.depth > 1 ? 1 : QUAD)),
                 divisor_of(min((int64_t)g.down.stride, g.down.inputs)),
                 divisor_of(ceil_div(g.down.inputs, (int64_t)ROWS * g.down.stride)),
                 divisor_of(g.down.stride),
                 divisor_of(g.across.stride),
                 (int)span_of(g.down),
                 (int)span_of(g.across)};
    s.threads = g.images * s.bands.value * s.phases.value * s.columns.value * s.depth_quads.value;
    return s;
}

template <typename T> static void run(const uw_job *job) {
    gathering<T> g = gathering_of<T>(job);
    sharing s = sharing_of(g);
    bool deep = g.depth > 1;
    s.aligned = (deep ? g.depth : g.across.inputs) % QUAD == 0 && starts_on_a_quad(g.dx) &&
                (!deep || (starts_on_a_quad(g.dy) && starts_on_a_quad(g.indices)));
    auto kernel =
        g.indices ? (deep ? pool2d_backward_quads<true, true, T> : pool2d_backward_quads<true, false, T>)
                  : (deep ? pool2d_backward_quads<false, true, T> : pool2d_backward_quads<false, false, T>);
    launch(job, kernel, {ceil_div(s.threads, THREADS), THREADS}, g, s);
}

static const char *objection(const uw_job *job) {
    pool_shape g = pool_shape_of(job, &job->tensors[DX]);

    bool fits =
        padded_image_size(g, ROWS) <= UINT32_MAX / sizeof(int64_t) && sharing_of(g).threads <= INT32_MAX;
    return fits ? nullptr : "its coordinates have 32 bits";
}

RUNG(pool2d_backward_quads) = {
    .name = "quads",
    .idea = "a thread finds the windows once for sixteen elements",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_STRIDED, UW_DENSE},
    .objection = objection,
    .launch = EACH_FLOAT(run),
};
