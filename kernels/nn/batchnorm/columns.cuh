// The tensor as a matrix whose row is C * inner elements, so that each column belongs to one channel. If that
// is not whole chunks, a row takes several of them, and the last row may be short. A thread walks down one
// chunk's columns, with their sums or coefficients in its registers.
#pragma once

#include "pass.cuh"

constexpr int COLUMN_THREADS = 256;
constexpr int MOST_STEPS = 256; // a thread's sums stay short, and so accurate
constexpr int MAP_STEPS = 8;    // enough to repay working out the coefficients
constexpr int MAP_AT_ONCE = 4;

template <typename Pass> constexpr int AT_ONCE = 8 / Pass::INPUTS;

struct matrix {
    int64_t width, rows, repeats; // a row has each channel `repeats` times
    dim3 threads;
    unsigned strips; // blocks side by side
    unsigned parts;  // and, for the sums, one above another
};

template <typename Pass> constexpr int BLOCKS_PER_SM = sizeof(typename Pass::element) == 4 ? 4 : 3;

template <typename Pass> static matrix matrix_of(const uw_job *job, const Pass &pass) {
    constexpr int PER = PER_CHUNK<typename Pass::element>;
    matrix m = {pass.channels * max(pass.inner, (int64_t)1), 0, 1};
    for (; m.width % PER; m.width *= 2) m.repeats *= 2;
    m.rows = ceil_div(pass.count, m.width);
    int64_t chunks = m.width / PER;
    m.strips = ceil_div(chunks,
                        max(WARP, COLUMN_THREADS / power_of_two_for(m.rows / AT_ONCE<Pass>, COLUMN_THREADS)));
    unsigned across = m.strips == 1 ? chunks : ceil_div(ceil_div(chunks, m.strips), 2) * 2; // whole sectors
    m.threads = {across, COLUMN_THREADS / across};
    m.strips = ceil_div(chunks, across);
    int64_t one_wave = max(job->gpu.sms * BLOCKS_PER_SM<Pass> / m.strips, 1u);
    int64_t waves = ceil_div(m.rows, one_wave * m.threads.y * MOST_STEPS);
    m.parts = min(waves * one_wave, ceil_div(m.rows, m.threads.y * AT_ONCE<Pass>));
    return m;
}

// Visits this thread's chunks from element `first` on, `step` apart, up to `end`. The tensor's last chunk may
// have fewer than all of its elements.
template <int ROWS, typename Pass, typename Visit>
DEVICE void walk_down(const Pass &pass, int64_t first, int64_t step, int64_t end, Visit visit) {
    typedef typename Pass::element T;
    int64_t last_whole = end - PER_CHUNK<T>;
#pragma unroll 1
    while (first <= last_whole) {
        chunk loaded[ROWS][Pass::INPUTS];
        int rows = 0;
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            if (first + i * step > last_whole) continue;
            rows++;
#pragma unroll
            for (int input = 0; input < Pass::INPUTS; input++)
                loaded[i][input] = *(const chunk *)(pass.in[input] + first + i * step);
        }
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            if (i < rows)
                visit(first + i * step, unpack<T>(loaded[i][0]), unpack<T>(loaded[i][Pass::INPUTS - 1]),
                      PER_CHUNK<T>);
        first += rows * step;
    }
    if (first < end)
        visit(first, unpack<T>(load_within(pass.in[0], first, end)),
              unpack<T>(load_within(pass.in[Pass::INPUTS - 1], first, end)), end - first);
}

template <typename Pass> DEVICE int64_t channel_of_column(const Pass &pass, int64_t column) {
    if (column >> 32 == 0 && pass.channels >> 32 == 0 && pass.inner >> 32 == 0) // 32 bits divide much faster
        return (unsigned)column / max((unsigned)pass.inner, 1u) % (unsigned)pass.channels;
    return column / pass.inner % pass.channels;
}

// Has the block's threads work out something for each of its columns, and gives each thread those of its
// chunk.
template <int PER, typename Value, typename Of>
DEVICE void block_share(Value (&mine)[PER], int64_t first_column, Of of_column) {
    __shared__ Value values[COLUMN_THREADS * PER];
#pragma unroll 1
    for (unsigned i = threadIdx.y * blockDim.x + threadIdx.x; i < blockDim.x * PER;
         i += blockDim.x * blockDim.y)
        values[i % PER * blockDim.x + i / PER] = of_column(first_column + i);
    __syncthreads();
#pragma unroll
    for (int w = 0; w < PER; w++) mine[w] = values[w * blockDim.x + threadIdx.x];
}

// Merges the rows of a [blockDim.y][length] array into its first.
template <auto merge, typename Summary> DEVICE void merge_rows(Summary *rows, unsigned length) {
    for (unsigned height = blockDim.y; height > 1; height -= height / 2) {
        __syncthreads();
#pragma unroll 1
        for (unsigned i = threadIdx.y * blockDim.x + threadIdx.x; i < height / 2 * length;
             i += blockDim.x * blockDim.y)
            rows[i] = merge(rows[i], rows[i + (height - height / 2) * length]);
    }
    __syncthreads();
}

// The parts take turns at the rows, so that together they sweep through memory once from start to end.
template <typename Pass>
__global__ void __launch_bounds__(COLUMN_THREADS, blocks_that_fit(COLUMN_THREADS, BLOCKS_PER_SM<Pass>))
    summarise_columns(const __grid_constant__ Pass pass, const __grid_constant__ matrix m,
                      partials<Pass> all) {
    typedef typename Pass::element T;
    constexpr int PER = PER_CHUNK<T>;
    __shared__ typename Pass::summary summaries[COLUMN_THREADS * PER];
    unsigned part = blockIdx.x / m.strips, length = blockDim.x * PER;
    int64_t first_column = (int64_t)(blockIdx.x % m.strips) * length,
            column = first_column + threadIdx.x * PER;
    int64_t first =
        column < m.width ? ((int64_t)part * blockDim.y + threadIdx.y) * m.width + column : pass.count;
    wait_for_earlier_kernels();

    float shifts[PER];
    if constexpr (!Pass::KNOWS_MEAN) {
        floats<T> top = unpack<T>(load_within(pass.in[0], first, pass.count));
#pragma unroll
        for (int w = 0; w < PER; w++) shifts[w] = top.at[w];
    } else {
        block_share(shifts, first_column,
                    [&](int64_t at) { return pass.known_mean(channel_of_column(pass, at)); });
    }
    float2 sums[PER] = {};
    int count = 0; // of elements, which the columns have in turn
    walk_down<AT_ONCE<Pass>>(pass, first, (int64_t)m.parts * blockDim.y * m.width, pass.count,
                             [&](int64_t, floats<T> x, floats<T> dy, int elements) {
                                 count += elements;
#pragma unroll
                                 for (int w = 0; w < PER; w++)
                                     if (w < elements) Pass::add(sums[w], x.at[w] - shifts[w], dy.at[w]);
                             });

#pragma unroll
    for (int w = 0; w < PER; w++)
        summaries[threadIdx.y * length + w * blockDim.x + threadIdx.x] =
            Pass::summarise(sums[w], shifts[w], (count + PER - 1 - w) / PER);
    merge_rows<Pass::merge>(summaries, length);
    for (unsigned i = threadIdx.y * blockDim.x + threadIdx.x; i < length && first_column + i < m.width;
         i += blockDim.x * blockDim.y)
        all.summaries[part * m.width + first_column + i] = summaries[i % PER * blockDim.x + i / PER];
}

// It goes backwards, since the rows that were read last are still in L2.
template <typename Pass>
__global__ void __launch_bounds__(COLUMN_THREADS,
                                  blocks_that_fit(COLUMN_THREADS, BLOCKS_PER_SM<Pass> - (Pass::INPUTS > 1)))
    map_columns(const __grid_constant__ Pass pass, const __grid_constant__ matrix m, partials<Pass> all) {
    typedef typename Pass::element T;
    constexpr int PER = PER_CHUNK<T>;
    unsigned block = gridDim.x - 1 - blockIdx.x;
    int64_t first_row = (int64_t)(block / m.strips) * blockDim.y * MAP_STEPS;
    int64_t first_column = (int64_t)(block % m.strips) * blockDim.x * PER,
            column = first_column + threadIdx.x * PER;
    int64_t end = column < m.width ? min((first_row + blockDim.y * MAP_STEPS) * m.width, pass.count) : 0;
    wait_for_earlier_kernels();

    coefficients by[PER];
    block_share(by, first_column, [&](int64_t at) {
        int64_t channel = channel_of_column(pass, at);
        return coefficients_of(pass, all, channel,
                               first_row == 0 && at == channel * max(pass.inner, (int64_t)1));
    });
    walk_down<MAP_AT_ONCE>(pass, (first_row + threadIdx.y) * m.width + column, blockDim.y * m.width, end,
                           [&](int64_t at, floats<T> x, floats<T> dy, int elements) {
                               for (int w = 0; w < PER; w++) x.at[w] = pass.map(by[w], x.at[w], dy.at[w]);
                               store_within(pass.out + at, 0, elements, pack<T>(x));
                           });
}

template <typename Pass> static size_t columns_scratch(const uw_job *job, const Pass &pass) {
    matrix m = matrix_of(job, pass);
    return bytes_of_partials(pass, m.parts * m.repeats, pass.inner);
}

template <typename Pass> static void run_columns(const uw_job *job, const Pass &pass) {
    matrix m = matrix_of(job, pass);
    partials<Pass> all = partials_of(job, pass, m.parts * m.repeats, pass.inner);
    if (pass.needs_sums) {
        if (m.parts)
            launch(job, summarise_columns<Pass>, {(int64_t)m.parts * m.strips, m.threads}, pass, m, all);
        launch_finish(job, pass, all);
    }
    int64_t bands = max(ceil_div(m.rows, m.threads.y * MAP_STEPS), (int64_t)1);
    if (pass.has_output) launch(job, map_columns<Pass>, {bands * m.strips, m.threads}, pass, m, all);
}

#define COLUMNS_RUNG CHANNEL_RUNG(columns, "for channels-last: each thread goes down its own columns")
