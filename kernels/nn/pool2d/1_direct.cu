// One thread takes one output, and reads its whole window. Neighbouring threads make neighbouring outputs, so
// their reads are close together in either layout.
#include "pool2d.cuh"

constexpr int THREADS = 256;

template <typename T> __global__ void pool2d_direct(pooling<T> p) {
    int64_t output = thread_in_grid();
    if (output >= p.outputs) return;
    int64_t channel = output % p.depth, pixel = output / p.depth, row = pixel / p.across.outputs;
    taps_inside<int64_t> rows = taps_of(p.down, row % p.down.outputs);
    taps_inside<int64_t> columns = taps_of(p.across, pixel % p.across.outputs);
    const T *image = p.x + row / p.down.outputs * p.down.inputs * p.across.inputs * p.depth + channel;

    pooled<int64_t> result = before_any_tap(p.take, first_place_of(p, rows, columns));
    for (int64_t i = 0; i < rows.count; i++)
#pragma unroll 1
        for (int64_t j = 0; j < columns.count; j++) {
            int64_t place =
                (rows.first + i * p.down.dilation) * p.across.inputs + columns.first + j * p.across.dilation;
            take_tap(p.take, result, image[place * p.depth], place);
        }
    p.y[output] = p.take == AVERAGE ? result.value * rows.share * columns.share : result.value;
    if (p.take == ARGMAX) p.indices[output] = result.place;
}

template <typename T> static void run(const uw_job *job) {
    pooling<T> p = pooling_of<T>(job);
    pool2d_direct<<<ceil_div(p.outputs, THREADS), THREADS, 0, job->stream>>>(p);
}

RUNG(pool2d_direct) = {
    .name = "direct",
    .idea = "one thread per output",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .launch = EACH_FLOAT(run),
};
