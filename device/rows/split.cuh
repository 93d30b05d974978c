// A row too long for a cluster, or a GPU with none, needs two passes. Many blocks share the row. The first
// launch leaves a summary from each; in the second, every block merges them and writes its own part.
// A formula that writes no rows needs one launch only: the row's last block merges them.
#pragma once

#include "device/rows/slice.cuh"

struct split_rung {
    static constexpr const char *IDEA = "any length: many blocks per row, in two launches";
    static constexpr uint32_t ARCHITECTURES = UW_ANY_GPU;
    static constexpr unsigned LAYOUT = UW_ROWS;
    static constexpr int THREADS = 256, MOST_PARTS = 1024, BLOCKS = UW_COUNTERS;

    static __host__ __device__ constexpr int chunks(int inputs) { return inputs == 1 ? 4 : 2; }
    static int64_t tiles(row_shape shape) {
        return max(ceil_div(row_bytes(shape), THREADS * chunks(shape.inputs) * sizeof(chunk)), (int64_t)1);
    }

    // Enough to fill the GPU several times, and no more: each part reads the summaries of all the others.
    static int64_t parts(row_shape shape) {
        int64_t wanted = min(ceil_div(BLOCKS, max(row_count(shape), (int64_t)1)), (int64_t)MOST_PARTS);
        return ceil_div(tiles(shape), ceil_div(tiles(shape), wanted));
    }

    static const char *objection(const uw_job *, row_shape) { return nullptr; }
    static size_t scratch_bytes(const uw_job *, row_shape shape) {
        return row_count(shape) * parts(shape) * MOST_SUMMARY_BYTES;
    }
    template <typename F> static void run(const uw_job *job, const operands_of<F> &rows, const F &formula);
};

// Neighbouring blocks take the same columns of different rows, so they share their stretch of each vector.
template <typename F> struct split_rows {
    unsigned parts;
    int64_t tiles;
    typename F::summary *summaries; // [row, part]
    unsigned *counters;             // one for each row that has several parts
};

template <typename F> static split_rows<F> split_rows_of(const uw_job *job, row_shape shape) {
    static_assert(sizeof(typename F::summary) <= MOST_SUMMARY_BYTES);
    return {(unsigned)split_rung::parts(shape), split_rung::tiles(shape),
            (typename F::summary *)engine_scratch(job, shape), job->counters};
}

template <typename F, typename Given>
DEVICE auto load_tile(const operands_of<F> &rows, const F &formula, const Given &given, int64_t row,
                      int64_t tile) {
    constexpr int CHUNKS = split_rung::chunks(F::INPUTS), THREADS = split_rung::THREADS;
    return load_slice<CHUNKS>(rows, formula, given,
                              place_in_tile(rows, row, threadIdx.x, THREADS, tile,
                                            THREADS * CHUNKS * PER_CHUNK<typename F::element>));
}

// A thread's share of the summaries that the first launch left for a row.
template <typename F> DEVICE typename F::summary some_parts(const split_rows<F> &split, int64_t row) {
    typename F::summary all = F::nothing();
    for (unsigned part = threadIdx.x; part < split.parts; part += blockDim.x)
        all = F::merge(all, split.summaries[row * split.parts + part]);
    return all;
}

template <typename F>
__global__ void __launch_bounds__(split_rung::THREADS)
    summarise_parts(operands_of<F> rows, F formula, split_rows<F> split) {
    unsigned row = blockIdx.x % (unsigned)rows.count, part = blockIdx.x / (unsigned)rows.count;
    wait_for_earlier_kernels();
    auto given = formula.begin(row);
    typename F::summary mine = F::nothing();
    for (int64_t tile = part; tile < split.tiles; tile += split.parts)
        mine = F::merge(mine, formula.summarise(given, load_tile(rows, formula, given, row, tile)));
    mine = block_reduce<F::merge>(mine);
    if (threadIdx.x == 0) split.summaries[(int64_t)row * split.parts + part] = mine;
    if constexpr (F::OUTPUTS == 0) {
        if (split.parts > 1 && !is_last_block(&split.counters[row], split.parts)) return;
        formula.finish(given, split.parts > 1 ? block_reduce<F::merge>(some_parts(split, row)) : mine,
                       threadIdx.x == 0);
    }
}

template <typename F>
__global__ void __launch_bounds__(split_rung::THREADS)
    write_parts(operands_of<F> rows, F formula, split_rows<F> split) {
    unsigned block = gridDim.x - 1 - blockIdx.x; // what the first launch read last is still in L2
    unsigned row = block % (unsigned)rows.count, part = block / (unsigned)rows.count;
    wait_for_earlier_kernels();
    auto given = formula.begin(row);
    auto outcome =
        formula.finish(given, block_reduce<F::merge>(some_parts(split, row)), part == 0 && threadIdx.x == 0);
    for (int64_t tile = part; tile < split.tiles; tile += split.parts)
        store_slice(load_tile(rows, formula, given, row, tile), formula, outcome);
}

template <typename F> void split_rung::run(const uw_job *job, const operands_of<F> &rows, const F &formula) {
    split_rows<F> split = split_rows_of<F>(job, rows.shape);
    launch(job, summarise_parts<F>, {rows.count * split.parts, THREADS}, rows, formula, split);
    if constexpr (F::OUTPUTS > 0)
        launch(job, write_parts<F>, {rows.count * split.parts, THREADS}, rows, formula, split);
}
