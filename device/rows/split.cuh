// A row too long for a cluster, or a GPU with none, needs two passes, and many blocks share the row. Each
// block summarises one part, and then writes a part of an earlier row, whose summary is complete by now. So
// the second pass follows closely behind the first, and finds some of its data in L2.
//
// If there is one row, or a row and its vectors overflow L2, nothing is gained by that. Then each pass is a
// kernel, and neighbouring blocks take the same columns of different rows, which share their stretch of each
// vector.
#pragma once

#include "device/ptx/ordered.cuh"
#include "device/rows/parts.cuh"

struct split_rung {
    static constexpr const char *IDEA =
        "any length: many blocks per row, and a second pass close behind the first";
    static constexpr uint32_t ARCHITECTURES = UW_ANY_GPU;
    static constexpr unsigned LAYOUT = UW_ROWS;
    static constexpr int CACHED_BYTES = 10 << 20;

    // In blocks: how far the prefetch runs ahead, and how long a row's summary has to arrive.
    static constexpr int AHEAD = 64, SLACK = 256;

    static int64_t most_parts(row_shape shape) { return min(tiles_per_row(shape), (int64_t)MOST_PARTS); }
    static size_t summary_bytes(row_shape shape) {
        return row_count(shape) * most_parts(shape) * MOST_SUMMARY_BYTES;
    }

    static const char *objection(const uw_job *, row_shape) { return nullptr; }
    static size_t scratch_bytes(const uw_job *, row_shape shape) {
        return summary_bytes(shape) + (1 + row_count(shape)) * sizeof(uint64_t);
    }
    template <typename F> static void run(const uw_job *job, const operands_of<F> &rows, const F &formula);
};

// Parts are numbered row after row. A block writes the one that is `lag` before the one it summarises.
struct relay {
    unsigned items, lag;
    uint64_t *ticket, *arrivals; // a row's arrivals count its parts, and then once more for their total
};

struct row_part {
    unsigned row, part;
};

DEVICE row_part part_numbered(unsigned item, unsigned parts) { return {item / parts, item % parts}; }

// One warp hands in a part's summary. If it is the row's last, that warp puts the total in place of the
// first.
template <typename F>
DEVICE void hand_in(const split_rows<F> &split, relay order, row_part at, typename F::summary summary) {
    typename F::summary *of_row = split.summaries + (int64_t)at.row * split.parts;
    unsigned earlier = 0;
    if (threadIdx.x == 0) {
        of_row[at.part] = summary;
        __threadfence();
        earlier = atomicAdd((unsigned *)&order.arrivals[at.row], 1);
    }
    if (__shfl_sync(ALL_LANES, earlier, 0) != split.parts - 1) return;
    __threadfence();
    __syncwarp();
    summary = warp_reduce<F::merge>(some_parts(split, at.row, threadIdx.x, WARP));
    __syncwarp();
    if (threadIdx.x != 0) return;
    of_row[0] = summary;
    __threadfence();
    atomicAdd((unsigned *)&order.arrivals[at.row], 1);
}

#if __CUDA_ARCH__ >= 900
constexpr int RELAY_BLOCKS = 4;
#else
constexpr int RELAY_BLOCKS = 3; // older GPUs take more registers for the same code
#endif

template <typename F>
__global__ void __launch_bounds__(TILE_THREADS, blocks_that_fit(TILE_THREADS, RELAY_BLOCKS))
    rows_in_relay(operands_of<F> rows, F formula, split_rows<F> split, relay order) {
    __shared__ unsigned ticket;
    __shared__ typename F::summary total;
    auto prefetch_item = [&](unsigned item) {
        row_part at = part_numbered(item, split.parts);
        if (item < order.items) prefetch_tile<F>(rows, at.row, at.part);
    };
    if (threadIdx.x == 0 && blockIdx.x < split_rung::AHEAD) prefetch_item(blockIdx.x);
    if (threadIdx.x == 0) prefetch_item(blockIdx.x + split_rung::AHEAD);
    wait_for_earlier_kernels();

    // Blocks number themselves as they start, so a block only ever waits for ones that are already running.
    if (threadIdx.x == 0) ticket = atomicAdd((unsigned *)order.ticket, 1);
    __syncthreads();
    if (ticket < order.items) {
        row_part at = part_numbered(ticket, split.parts);
        auto ours = summarise_part(rows, formula, formula.begin(at.row), split, at.row, at.part);
        if (threadIdx.x < WARP) hand_in(split, order, at, ours);
    }
    if (ticket < order.lag) return;

    row_part at = part_numbered(ticket - order.lag, split.parts);
    int64_t last = at.part + (unsigned)(split.tiles - 1 - at.part) / split.parts * split.parts;
    auto given = formula.begin(at.row);
    ON_AMD(__syncwarp()); // the two warps are one wavefront, so handing in must stay ahead of the wait
    if (threadIdx.x == WARP) {
        while (load_relaxed(&order.arrivals[at.row]) <= split.parts) {
        }
        __threadfence();
        total = split.summaries[(int64_t)at.row * split.parts];
    }
    __syncthreads();
    auto outcome = formula.finish(given, total, at.part == 0 && threadIdx.x == 0);
    for (int64_t tile = last; tile >= 0; tile -= split.parts) {
        prefetch_tile<F>(rows, at.row, tile - split.parts);
        store_slice<LAST_USE>(load_tile<LAST_USE>(rows, formula, given, at.row, tile), formula, outcome);
    }
}

// It goes backwards, since what was read last is still in L2.
template <typename F>
__global__ void __launch_bounds__(TILE_THREADS, blocks_that_fit(TILE_THREADS, RELAY_BLOCKS))
    write_tiles(operands_of<F> rows, F formula, split_rows<F> split) {
    unsigned item = gridDim.x - 1 - blockIdx.x, row = item % (unsigned)rows.count,
             tile = item / (unsigned)rows.count;
    prefetch_tile<F>(rows, row, tile);
    wait_for_earlier_kernels();
    auto given = formula.begin(row);
    auto mine = load_tile(rows, formula, given, row, tile);
    typename F::summary total = split.summaries[(int64_t)row * split.parts];
    store_slice(mine, formula, formula.finish(given, total, tile == 0 && threadIdx.x == 0));
}

template <typename F> void split_rung::run(const uw_job *job, const operands_of<F> &rows, const F &formula) {
    split_rows<F> split = split_rows_of<F>(job, rows.shape);
    if constexpr (F::OUTPUTS > 0)
        if (rows.count > 1 && row_bytes(rows.shape) * (F::INPUTS + F::VECTORS) <= CACHED_BYTES) {
            split.parts = most_parts(rows.shape);
            unsigned items = rows.count * split.parts;
            uint64_t *words = (uint64_t *)(engine_scratch(job, rows.shape) + summary_bytes(rows.shape));
            relay order = {items, min(split.parts + SLACK, items), words, words + 1};
            uw_zero(job, words, 1 + rows.count);
            return launch(job, rows_in_relay<F>, {(int64_t)items + order.lag, TILE_THREADS}, rows, formula,
                          split, order);
        }
    launch(job, summarise_parts<F, true>, {rows.count * split.parts, TILE_THREADS}, rows, formula, split);
    if constexpr (F::OUTPUTS > 0)
        launch(job, write_tiles<F>, {rows.count * split.tiles, TILE_THREADS}, rows, formula, split);
}
