// A long row cut into tiles, which a block can hold. A part is the tiles that one block takes: part, part +
// parts, and so on.
#pragma once

#include "device/rows/slice.cuh"

constexpr int TILE_THREADS = 256, MOST_PARTS = 1024;

static __host__ __device__ constexpr int tile_chunks(int inputs) { return inputs == 1 ? 4 : 2; }

template <typename F>
constexpr int TILE_LENGTH = TILE_THREADS *tile_chunks(F::INPUTS) * PER_CHUNK<typename F::element>;

static inline int64_t tiles_per_row(row_shape shape) {
    return max(ceil_div(row_bytes(shape), TILE_THREADS * tile_chunks(shape.inputs) * sizeof(chunk)),
               (int64_t)1);
}

// Enough to fill the GPU several times, with a counter for each row that has more than one.
static inline int64_t parts_per_row(row_shape shape) {
    int64_t wanted = min(ceil_div(UW_COUNTERS, max(row_count(shape), (int64_t)1)), (int64_t)MOST_PARTS);
    return ceil_div(tiles_per_row(shape), ceil_div(tiles_per_row(shape), wanted));
}

static inline size_t bytes_of_parts(row_shape shape) {
    return row_count(shape) * parts_per_row(shape) * MOST_SUMMARY_BYTES;
}

template <typename F> struct split_rows {
    unsigned parts;
    int64_t tiles;
    typename F::summary *summaries; // [row, part]
    unsigned *counters;             // one for each row that has several parts
};

template <typename F> static split_rows<F> split_rows_of(const uw_job *job, row_shape shape) {
    static_assert(sizeof(typename F::summary) <= MOST_SUMMARY_BYTES);
    return {(unsigned)parts_per_row(shape), tiles_per_row(shape),
            (typename F::summary *)engine_scratch(job, shape), job->counters};
}

template <slice_access HOW = CACHED, typename F, typename Given>
DEVICE auto load_tile(const operands_of<F> &rows, const F &formula, const Given &given, int64_t row,
                      int64_t tile) {
    return load_slice<tile_chunks(F::INPUTS), HOW>(
        rows, formula, given, place_in_tile<F>(rows, row, threadIdx.x, TILE_THREADS, tile, TILE_LENGTH<F>));
}

template <typename F> DEVICE void prefetch_tile(const operands_of<F> &rows, int64_t row, int64_t tile) {
    int64_t origin = tile * TILE_LENGTH<F>;
    if (threadIdx.x == 0 && tile >= 0 && origin < rows.length)
        prefetch_stretch<F>(rows, row, origin, min(rows.length - origin, (int64_t)TILE_LENGTH<F>));
}

template <typename F, typename Given>
DEVICE typename F::summary summarise_part(const operands_of<F> &rows, const F &formula, const Given &given,
                                          const split_rows<F> &split, int64_t row, unsigned part) {
    typename F::summary mine = F::nothing();
    for (int64_t tile = part; tile < split.tiles; tile += split.parts)
        mine = F::merge(mine, formula.summarise(given, load_tile(rows, formula, given, row, tile)));
    return block_reduce<F::merge>(mine);
}

// Thread `me`'s share of the summaries of a row's parts.
template <typename F>
DEVICE typename F::summary some_parts(const split_rows<F> &split, int64_t row, int me, int threads) {
    typename F::summary all = F::nothing();
    for (unsigned part = me; part < split.parts; part += threads)
        all = F::merge(all, split.summaries[row * split.parts + part]);
    return all;
}

// With TOTALS, a row's last block merges its parts. If the formula writes no rows, that block finishes the
// row. Otherwise it puts the total in place of the first part.
template <typename F, bool TOTALS>
__global__ void __launch_bounds__(TILE_THREADS)
    summarise_parts(operands_of<F> rows, F formula, split_rows<F> split) {
    unsigned row = blockIdx.x % (unsigned)rows.count, part = blockIdx.x / (unsigned)rows.count;
    prefetch_tile<F>(rows, row, part);
    wait_for_earlier_kernels();
    auto given = formula.begin(row);
    typename F::summary mine = summarise_part(rows, formula, given, split, row, part);
    if (threadIdx.x == 0) split.summaries[(int64_t)row * split.parts + part] = mine;
    if constexpr (TOTALS) {
        if (split.parts > 1) {
            if (!is_last_block(&split.counters[row], split.parts)) return;
            mine = block_reduce<F::merge>(some_parts(split, row, threadIdx.x, TILE_THREADS));
        }
        if constexpr (F::OUTPUTS == 0)
            formula.finish(given, mine, threadIdx.x == 0);
        else if (threadIdx.x == 0)
            split.summaries[(int64_t)row * split.parts] = mine;
    }
}
