// Sums over pixels with no tiles, for the bias and for depthwise filters. A thread takes one filter and a
// share of the pixels: every few columns of a run of rows. Its sums become one part.
#include "../elements.cuh"
#include "conv2d_backward.h"
#include "device/strided.cuh"

constexpr int THREADS = 128, THREADS_PER_SM = 1024, FEWEST_PIXELS = 16;
constexpr int SIDE = 3; // a thread sums a square of taps, which share each load of dy

struct shares {
    int64_t owners; // filters, times the squares and channels of each
    int64_t lanes, runs, rows_per_run;
    bool owners_are_close;
};

static int64_t count_parts(const shares &s) { return s.lanes * s.runs; }

static shares shares_of(const uw_gpu *gpu, const convolution *c, int64_t owners_per_filter) {
    shares s = {c->out.shape[GROUP] * c->out.shape[CHANNEL] * owners_per_filter};
    s.owners_are_close = uw_channels_are_close(&c->out);
    int64_t rows = max(c->out.shape[IMAGE] * c->out.shape[ROW], (int64_t)1);
    int64_t wanted = ceil_div((int64_t)gpu->sms * THREADS_PER_SM, s.owners);
    wanted = max(min(wanted, pixels_of(&c->out) / FEWEST_PIXELS), (int64_t)1);
    s.lanes =
        min(c->out.shape[COLUMN], max(ceil_div(wanted, rows), (int64_t)(s.owners_are_close ? 1 : WARP)));
    s.rows_per_run = ceil_div(rows, max(wanted / s.lanes, (int64_t)1));
    s.runs = ceil_div(rows, s.rows_per_run);
    return s;
}

struct share {
    int64_t group, filter, rest; // of its owner's number
    int64_t lane, run;
};

// Threads past the end get a run past the end.
DEVICE share my_share(const convolution &c, const shares &s) {
    int64_t number = thread_in_grid(), lane = s.owners_are_close ? 0 : take_digit(number, s.lanes);
    int64_t owner = take_digit(number, s.owners);
    if (s.owners_are_close) lane = take_digit(number, s.lanes);
    int64_t filter = take_digit(owner, c.out.shape[CHANNEL]), group = take_digit(owner, c.out.shape[GROUP]);
    return {group, filter, owner, lane, number};
}

// Calls `visit(image, row, rows, column)` for each piece of a column that lies within one image.
template <typename Visit>
DEVICE void for_each_column(const convolution &c, const shares &s, share mine, Visit visit) {
    int64_t height = c.out.shape[ROW], image = mine.run * s.rows_per_run;
    int64_t left = min(s.rows_per_run, c.out.shape[IMAGE] * height - image);
    for (int64_t row = take_digit(image, height); left > 0; left -= height - row, row = 0, image++)
        for (int64_t column = mine.lane; column < c.out.shape[COLUMN]; column += s.lanes)
            visit(image, row, min(left, height - row), column);
}

template <typename T>
__global__ void __launch_bounds__(THREADS)
    sum_bias(const __grid_constant__ convolution c, shares s, float *parts) {
    share mine = my_share(c, s);
    if (mine.run >= s.runs) return;
    wait_for_earlier_kernels();
    float sum = 0;
    for_each_column(c, s, mine, [&](int64_t image, int64_t row, int64_t rows, int64_t column) {
        const T *dy = &element<T>(c.out, image, row, column, mine.group, mine.filter);
#pragma unroll 16
        for (int64_t i = 0; i < rows; i++) sum += (float)dy[i * c.out.strides[ROW]];
    });
    parts[(mine.run * s.lanes + mine.lane) * s.owners + mine.group * c.out.shape[CHANNEL] + mine.filter] =
        sum;
}

template <typename T>
__global__ void __launch_bounds__(THREADS, 4)
    sum_taps(const __grid_constant__ convolution c, shares s, const __grid_constant__ uw_tensor part) {
    share mine = my_share(c, s);
    if (mine.run >= s.runs) return;
    int64_t channel = take_digit(mine.rest, part.shape[TAP_CHANNEL]);
    int first_s = take_digit(mine.rest, ceil_div(part.shape[TAP_COLUMN], SIDE)) * SIDE,
        first_r = mine.rest * SIDE;
    int64_t next_r = c.down.dilation * c.in.strides[ROW], next_s = c.across.dilation * c.in.strides[COLUMN];
    wait_for_earlier_kernels();

    float sums[SIDE][SIDE] = {};
    for_each_column(c, s, mine, [&](int64_t image, int64_t row, int64_t rows, int64_t column) {
        int64_t y = row * c.down.stride - c.down.padding + first_r * c.down.dilation;
        int64_t x = column * c.across.stride - c.across.padding + first_s * c.across.dilation;
        const T *dy = &element<T>(c.out, image, row, column, mine.group, mine.filter);
        const T *in = &element<T>(c.in, image, y, x, mine.group, channel);
#pragma unroll 2
        for (; rows > 0; rows--, y += c.down.stride) {
            float gradient = *dy;
#pragma unroll
            for (int n = 0; n < SIDE * SIDE; n++) {
                int i = n / SIDE, j = n % SIDE;
                bool inside = uint64_t(y + i * c.down.dilation) < c.in.shape[ROW] &&
                              uint64_t(x + j * c.across.dilation) < c.in.shape[COLUMN];
                sums[i][j] += gradient * float(inside ? in[i * next_r + j * next_s] : T());
            }
            dy += c.out.strides[ROW];
            in += c.down.stride * c.in.strides[ROW];
        }
    });

    int64_t start = (mine.run * s.lanes + mine.lane) * part.shape[BANK] + mine.group;
#pragma unroll
    for (int n = 0; n < SIDE * SIDE; n++)
        if (int r = first_r + n / SIDE, t = first_s + n % SIDE;
            r < part.shape[TAP_ROW] && t < part.shape[TAP_COLUMN])
            element<float>(part, start, mine.filter, r, t, channel) = sums[n / SIDE][n % SIDE];
}

static uw_grid grid_of(const shares &s) { return {ceil_div(s.owners * count_parts(s), THREADS), THREADS}; }

static size_t bytes_for_bias(const uw_gpu *gpu, const convolution *c) {
    shares s = shares_of(gpu, c, 1);
    return count_parts(s) * s.owners * sizeof(float);
}

static void launch_bias(const uw_job *job, const convolution *c) {
    shares s = shares_of(&job->gpu, c, 1);
    uw_tensor part = uw_dense(job->scratch, UW_F32, c->bias.rank, c->bias.shape);
    launch(job, FOR_FLOAT(job, sum_bias), grid_of(s), *c, s, (float *)part.data);
    uw_add_parts(job, &c->bias, &part, count_parts(s), s.owners);
}

const weight_method uw_bias_by_threads = {bytes_for_bias, launch_bias};

static shares shares_of_taps(const uw_gpu *gpu, const convolution *c) {
    const int64_t *shape = c->weight.shape;
    return shares_of(gpu, c,
                     ceil_div(shape[TAP_ROW], SIDE) * ceil_div(shape[TAP_COLUMN], SIDE) * shape[TAP_CHANNEL]);
}

static size_t bytes_for_weights(const uw_gpu *gpu, const convolution *c) {
    return max(count_parts(shares_of_taps(gpu, c)) * uw_count(&c->weight) * sizeof(float),
               bytes_for_bias(gpu, c));
}

static void launch_weights(const uw_job *job, const convolution *c) {
    shares s = shares_of_taps(&job->gpu, c);
    uw_tensor part = uw_part_of_weight(c, job->scratch);
    launch(job, FOR_FLOAT(job, sum_taps), grid_of(s), *c, s, part);
    uw_add_parts(job, &c->weight, &part, count_parts(s), uw_count(&part));
    if (c->bias.data) launch_bias(job, c);
}

const weight_method uw_weights_by_threads = {bytes_for_weights, launch_weights};
