// An SM has 256 KB of registers, so a group of threads can load its row once, 16 bytes at a time, and keep it
// there until the summary is known. Memory is then touched as in a plain copy.
#pragma once

#include "device/rows/slice.cuh"

struct registers_rung {
    static constexpr const char *IDEA = "read once, 16 bytes at a time, and keep the row in registers";
    static constexpr uint32_t ARCHITECTURES = UW_ANY_GPU;
    static constexpr unsigned LAYOUT = UW_ROWS;
    static constexpr int FEWEST_THREADS = 128, MOST_THREADS = 512;

    // A block that has a row to itself asks for a later block's row in one piece.
    static constexpr int ROWS_AHEAD = 64;

    static __host__ __device__ constexpr int chunks(int inputs, bool has_own_loader) {
        return inputs - has_own_loader == 1 ? 4 : 2;
    }

    static const char *objection(const uw_job *, row_shape shape) {
        bool fits = chunks_per_row(shape) <= chunks(shape.inputs, shape.has_own_loader) * MOST_THREADS;
        return fits ? nullptr : "a row does not fit in a block's registers";
    }
    static size_t scratch_bytes(const uw_job *, row_shape) { return 0; }
    template <typename F> static void run(const uw_job *job, const operands_of<F> &rows, const F &formula);
};

#if __CUDA_ARCH__ >= 800
constexpr int RESIDENT_BLOCKS = blocks_that_fit(registers_rung::MOST_THREADS, 2);
#else // comparing halves takes more registers there
constexpr int RESIDENT_BLOCKS = 1;
#endif

template <typename F>
__global__ void __launch_bounds__(registers_rung::MOST_THREADS, RESIDENT_BLOCKS)
    rows_in_registers(operands_of<F> rows, F formula, int log_threads) {
    constexpr int CHUNKS = registers_rung::chunks(F::INPUTS, LOADS_LAST_INPUT<F>),
                  AHEAD = registers_rung::ROWS_AHEAD;
    int64_t row = thread_in_grid() >> log_threads;
    int threads = 1 << log_threads, me = threadIdx.x & (threads - 1);
    slice_place at = place_slice<F>(rows, row, me, threads, 0, row < rows.count ? rows.length : 0);
    bool whole_block = threads == blockDim.x;
    if (!whole_block || row < AHEAD) prefetch_slice<F, CHUNKS>(rows, at);
    if (whole_block && me == 0 && row + AHEAD < rows.count)
        prefetch_stretch<F>(rows, row + AHEAD, 0, rows.length);
    wait_for_earlier_kernels();

    auto given = formula.begin(min(row, rows.count - 1));
    slice<F, CHUNKS> mine = load_slice<CHUNKS>(rows, formula, given, at);
    typename F::summary all = group_reduce<F::merge>(formula.summarise(given, mine), threads);
    store_slice(mine, formula, formula.finish(given, all, me == 0 && row < rows.count));
}

// How many threads share a row. Memory is slow for one that takes many small pieces of a cache line.
static inline int threads_per_row(row_shape shape, bool strays, int chunks, int most) {
    int threads = power_of_two_for(ceil_div(chunks_per_row(shape), chunks), most);
    int64_t whole = chunks_per_row(shape);
    return max(threads,
               strays ? FEWEST_THREADS_WITH_STRAYS : power_of_two_for(whole > 2 ? whole / 2 : whole, 8));
}

template <typename F>
void registers_rung::run(const uw_job *job, const operands_of<F> &rows, const F &formula) {
    int threads = threads_per_row(rows.shape, has_strays<F>(rows), chunks(F::INPUTS, LOADS_LAST_INPUT<F>),
                                  MOST_THREADS);
    unsigned block = max(threads, FEWEST_THREADS);
    launch(job, rows_in_registers<F>, {ceil_div(rows.count, block / threads), block}, rows, formula,
           __builtin_ctz(threads));
}
