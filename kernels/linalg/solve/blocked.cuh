// Elimination 16 steps at a time, with a block for each strip of 16 columns. Each launch applies one strip's
// steps to the others. The block of the next strip goes on to factor it, while it is still in registers.
#pragma once

#include "device/strided.cuh"
#include "strips.cuh"

constexpr int COPY_THREADS = 128;

struct sheets {
    float *memory;
    int size;
    int64_t strips, floats_each;
    divisor matrices;
};

static inline sheets sheets_for(const uw_job *job, task what) {
    const int64_t *shape = job->tensors[X].shape;
    int64_t size = ceil_div(shape[1], TILE_ROWS) * TILE_ROWS,
            strips = size / WIDTH + (what == SOLVE ? ceil_div(shape[2], WIDTH) : 0);
    return {(float *)job->scratch, (int)size, strips, size * ((strips + 2) * WIDTH + 3) + WARP,
            divisor_of(shape[0])};
}

DEVICE sheet sheet_of(const sheets &all, int64_t matrix) {
    float *columns = all.memory + matrix * all.floats_each,
          *multipliers = columns + all.strips * WIDTH * all.size;
    float *lists = multipliers + 2 * WIDTH * all.size;
    return {all.size,
            columns,
            multipliers,
            (unsigned *)lists,
            (int *)lists + all.size,
            lists + 2 * all.size,
            (int *)lists + 3 * all.size};
}

// A thread copies one row of one strip.
template <task WHAT> __global__ void fill_sheets(sheets all, systems s) {
    int64_t number = thread_in_grid(), strip = number / all.size % all.strips,
            matrix = number / all.size / all.strips;
    if (matrix >= s.count) return;
    int row = number % all.size;
    sheet mine = sheet_of(all, matrix);
    bool of_a = strip * WIDTH < all.size;
    int64_t first = strip * WIDTH - (of_a ? 0 : all.size), width = of_a ? s.n : s.k;
    const float *from = (of_a ? s.a : s.b) + (matrix * s.n + row) * width;
    wait_for_earlier_kernels();
    float values[WIDTH];
    for (int j = 0; j < WIDTH; j++)
        values[j] = row < s.n && first + j < width ? from[first + j] : of_a && first + j == row;
    for (int j = 0; j < WIDTH; j++) strip_of(mine, strip)[place(row, j)] = values[j];
    if (strip == 0) mine.tags[row] = first_tag(row);
    if (strip == 0 && row == 0) *mine.info = 0;
}

// One launch. It works on `strips` strips from `first`, and wraps around.
struct sweep {
    int applied; // the strip whose steps are applied, or -1
    bool backwards, factors_first;
    unsigned first, strips;
};

template <task WHAT, bool TALL>
__global__ void __launch_bounds__(TALL ? TALL_THREADS : MOST_THREADS, 1) sweep_strips(sheets all, sweep now) {
    uint32_t turn = blockIdx.x; // the blocks that factor start first
    sheet s = sheet_of(all, divide(turn, all.matrices));
    unsigned number = now.first + turn - (now.first + turn >= all.strips ? all.strips : 0);
    bool factors = now.factors_first && turn == 0;
    float *strip = strip_of(s, number);
    steps given = {s.pivot_rows + now.applied * WIDTH, multipliers_of(s, now.applied), 1};
    if (WHAT == SOLVE && now.backwards)
        given = {given.pivot_rows + WIDTH - 1, strip_of(s, now.applied) + place(0, WIDTH - 1), -1};
    wait_for_earlier_kernels();

    patch mine;
    int row = threadIdx.x * ROWS;
    if (!TALL) load_patch(mine, strip, factors ? s.tags : nullptr, row, 0, row < s.size);
    if (now.applied >= 0) apply_steps<TALL>(mine, s, strip, given, factors);
    if (factors) factor_strip<WHAT, TALL>(mine, s, number);
}

// Row i of the result is the pivot row of step i, divided by its pivot.
template <task WHAT> __global__ void read_sheets(sheets all, systems s) {
    int64_t number = thread_in_grid();
    wait_for_earlier_kernels();
    if (s.info && number < s.count) s.info[number] = *sheet_of(all, number).info;
    if (number >= s.count * s.n * s.k) return;
    int64_t j = number % s.k, i = number / s.k % s.n;
    sheet mine = sheet_of(all, number / s.k / s.n);
    int64_t column = WHAT == INVERT ? mine.tags[j] : all.size + j;
    s.x[number] = *mine.info ? NAN
                             : strip_of(mine, column / WIDTH)[place(mine.pivot_rows[i], column % WIDTH)] /
                                   mine.pivots[i];
}

static inline unsigned threads_per_strip(const sheets &all) { return ceil_div(all.size, ROWS * WARP) * WARP; }

// Copies the systems to sheets, calls eliminate(sheets, how many), and reads the results from them.
template <task WHAT, typename Eliminate> static void on_sheets(const uw_job *job, Eliminate eliminate) {
    systems s = systems_of(job, WHAT);
    sheets all = sheets_for(job, WHAT);
    launch(job, fill_sheets<WHAT>, {ceil_div(s.count * all.strips * all.size, COPY_THREADS), COPY_THREADS},
           all, s);
    eliminate(all, s.count);
    launch(job, read_sheets<WHAT>,
           {ceil_div(s.count * max(s.n * s.k, (int64_t)1), COPY_THREADS), COPY_THREADS}, all, s);
}

template <task WHAT> static void run_blocked(const uw_job *job) {
    on_sheets<WHAT>(job, [&](sheets all, int64_t matrices) {
        unsigned of_a = all.size / WIDTH, strips = all.strips, threads = threads_per_strip(all);
        bool tall = threads > MOST_THREADS;
        auto kernel = tall ? sweep_strips<WHAT, true> : sweep_strips<WHAT, false>;
        auto run = [&](sweep now) {
            if (now.strips)
                launch(job, kernel, {matrices * now.strips, tall ? TALL_THREADS : threads}, all, now);
        };
        run({.applied = -1, .factors_first = true, .strips = 1});
        for (unsigned next = 1; next <= of_a; next++)
            run({(int)next - 1, false, next < of_a, next, WHAT == INVERT ? strips : strips - next});
        for (int strip = of_a - 1; WHAT == SOLVE && strip >= 0; strip--)
            run({strip, true, false, of_a, strips - of_a});
    });
}

template <task WHAT> static size_t bytes_of_sheets(const uw_job *job) {
    return job->tensors[A].shape[0] * sheets_for(job, WHAT).floats_each * sizeof(float);
}

static inline const char *unless_rows_have_tags(const uw_job *job) {
    int64_t n = job->tensors[A].shape[1];
    return n == 0 || n > MOST_ROWS ? "it needs 1 to 131072 rows" : nullptr;
}
