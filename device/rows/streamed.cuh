// A formula that writes no rows need not keep them. A group of threads passes over its row a tile at a time,
// so the group can be small, and what it pays once for each row is spread over many elements.
#pragma once

#include "device/rows/registers.cuh"

struct streamed_rung {
    static constexpr const char *IDEA = "a group of threads streams a row, and keeps only its summary";
    static constexpr uint32_t ARCHITECTURES = UW_ANY_GPU;
    static constexpr unsigned LAYOUT = UW_ROWS;
    static constexpr int FEWEST_THREADS = 128, MOST_THREADS = 512, BLOCKS_PER_SM = 2;
    static constexpr int TILES = 2, WHOLE_LINE = 8; // for each row; threads that load 128 bytes together

    static __host__ __device__ constexpr int chunks(int inputs) { return 8 / inputs; }

    static const char *objection(const uw_job *, row_shape) { return nullptr; }
    static size_t scratch_bytes(const uw_job *, row_shape) { return 0; }
    template <typename F> static void run(const uw_job *job, const operands_of<F> &rows, const F &formula);
};

template <typename F>
__global__ void __launch_bounds__(streamed_rung::MOST_THREADS,
                                  blocks_that_fit(streamed_rung::MOST_THREADS, streamed_rung::BLOCKS_PER_SM))
    rows_streamed(operands_of<F> rows, F formula, int log_threads, int tiles) {
    static_assert(F::OUTPUTS == 0);
    constexpr int CHUNKS = streamed_rung::chunks(F::INPUTS);
    int64_t group = thread_in_grid() >> log_threads, row = min(group, rows.count - 1);
    int threads = 1 << log_threads, me = threadIdx.x & (threads - 1);
    int tile_length = threads * CHUNKS * PER_CHUNK<typename F::element>;
    slice_place at = place_in_tile(rows, row, me, threads, 0, tile_length);
    prefetch_slice<F, CHUNKS>(rows, at);
    wait_for_earlier_kernels();

    auto given = formula.begin(row);
    typename F::summary mine = F::nothing();
    for (int tile = 1;; tile++) {
        mine = F::merge(mine, formula.summarise(given, load_slice<CHUNKS>(rows, formula, given, at)));
        if (tile >= tiles) break;
        at = place_in_tile(rows, row, me, threads, tile, tile_length);
    }
    formula.finish(given, group_reduce<F::merge>(mine, threads), me == 0 && group == row);
}

template <typename F>
void streamed_rung::run(const uw_job *job, const operands_of<F> &rows, const F &formula) {
    constexpr int CHUNKS = chunks(F::INPUTS);
    int fewest = threads_per_row(rows.shape, has_strays(rows), CHUNKS, WHOLE_LINE);
    int threads =
        max(fewest, power_of_two_for(ceil_div(chunks_per_row(rows.shape), TILES * CHUNKS), MOST_THREADS));

    // A few rows are done sooner by more threads.
    int most = power_of_two_for(chunks_per_row(rows.shape), MOST_THREADS);
    while (threads < most && rows.count * threads < job->gpu.sms * MOST_THREADS) threads *= 2;

    unsigned block = max(threads, FEWEST_THREADS);
    launch(job, rows_streamed<F>, {ceil_div(rows.count, block / threads), block}, rows, formula,
           __builtin_ctz(threads), ceil_div(row_bytes(rows.shape), threads * CHUNKS * sizeof(chunk)));
}
