// One thread takes one element of dx, and visits the windows that cover it from the last to the first.
#include "gather.cuh"

constexpr int THREADS = 256;

// The last window that starts at or before `position`.
DEVICE int64_t last_window(const uw_slide &axis, int64_t position) {
    return min((position + axis.padding) / axis.stride, axis.outputs - 1);
}

DEVICE int64_t from_start(const uw_slide &axis, int64_t position, int64_t window) {
    return position + axis.padding - window * axis.stride;
}

template <typename T> __global__ void pool2d_backward_direct(gathering<T> g, int64_t count) {
    int64_t element = thread_in_grid(), pixels = g.down.inputs * g.across.inputs;
    wait_for_earlier_kernels();
    if (element >= count) return;
    int64_t channel = element % g.depth, place = element / g.depth % pixels,
            image = element / g.depth / pixels;
    int64_t row = place / g.across.inputs, column = place % g.across.inputs;

    float sum = 0;
    for (int64_t i = last_window(g.down, row); i >= 0 && from_start(g.down, row, i) < span_of(g.down); i--)
#pragma unroll 1
        for (int64_t j = last_window(g.across, column);
             j >= 0 && from_start(g.across, column, j) < span_of(g.across); j--) {
            int64_t at = ((image * g.down.outputs + i) * g.across.outputs + j) * g.depth + channel;
            if (g.indices) {
                if (is_bad_index(g.indices[at], pixels)) report_bad_data(g.bad_data, UW_BAD_INDEX);
                if (g.indices[at] == place) sum += (float)g.dy[at];
            } else if (is_a_tap(g.down, from_start(g.down, row, i)) &&
                       is_a_tap(g.across, from_start(g.across, column, j))) {
                sum += (float)g.dy[at] * taps_of(g.down, i).share * taps_of(g.across, j).share;
            }
        }
    g.dx[element] = sum;
}

template <typename T> static void run(const uw_job *job) {
    int64_t count = uw_count(&job->tensors[DX]);
    launch(job, pool2d_backward_direct<T>, {ceil_div(count, THREADS), THREADS}, gathering_of<T>(job), count);
}

RUNG(pool2d_backward_direct) = {
    .name = "direct",
    .idea = "each element of dx adds up the windows over it",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_STRIDED, UW_DENSE},
    .launch = EACH_FLOAT(run),
};
