// A tile takes as long for a small or thin image as if it were full. For those, this rung goes back to a
// thread for each pixel, numbered straight through the images so that no lane is idle. Nearly every pixel of
// a thin image is near an edge, so a thread takes several columns of taps at once, and they share its tests.
#include "device/ptx/load_if.cuh"
#include "device/strided.cuh"
#include "kernels/patterns/filter1d/filter.cuh"

constexpr int THREADS = 128, COLUMNS = 4;

DEVICE float sum_columns(const filtering &f, const float *image, int64_t top, int64_t left, int first_tap) {
    int64_t columns[COLUMNS];
#pragma unroll
    for (int i = 0; i < COLUMNS; i++) columns[i] = source_of(left + first_tap + i, f.across.length, f.border);
    const float *weights = f.weights + first_tap;
    float sum = 0;
#pragma unroll 4
    for (int tap_row = 0; tap_row < f.down.taps; tap_row++, weights += f.across.taps) {
        int64_t row = source_of(top + tap_row, f.down.length, f.border);
        const float *pixels = image + row * f.across.length;
#pragma unroll
        for (int i = 0; i < COLUMNS; i++) {
            bool is_tap = first_tap + i < f.across.taps;
            sum += load_if(is_tap, weights + i) *
                   load_if(is_tap && row >= 0 && columns[i] >= 0, pixels + columns[i]);
        }
    }
    return sum;
}

__global__ void __launch_bounds__(THREADS)
    filter2d_flat(const __grid_constant__ filtering f, divisor width, divisor height) {
    uint64_t image = thread_in_grid();
    int64_t left = divide(image, width) - f.across.before, top = divide(image, height) - f.down.before;
    wait_for_earlier_kernels();
    if (image >= f.images) return;
    float sum = 0;
#pragma unroll 1
    for (int tap = 0; tap < f.across.taps; tap += COLUMNS)
        sum += sum_columns(f, f.x + image * f.down.length * f.across.length, top, left, tap);
    f.y[thread_in_grid()] = sum;
}

static void run(const uw_job *job) {
    filtering f = filtering_of(job);
    launch(job, filter2d_flat, {ceil_div(uw_count(&job->tensors[Y]), THREADS), THREADS}, f,
           divisor_of(f.across.length), divisor_of(f.down.length));
}

RUNG(filter2d_flat) = {
    .name = "flat",
    .idea = "no tiles, for small or thin images",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .launch = ONLY_F32(run),
};
