// The gradient of a per-column vector is a sum over all rows. Here a thread keeps the same columns for row
// after row, and their sums in its registers, so the data is still read once. Each block leaves its partial
// sums, and a small second launch adds those in a fixed order.
//
// The formula has COLUMN_SUMS as well, and its `write` gives each sum's term in out[OUTPUTS + s].
#pragma once

#include "device/rows/parts.cuh"
#include "device/rows/registers.cuh"

constexpr int SUMMED_CHUNKS = 2, MOST_COLUMN_SUMS = 2;
template <typename T> constexpr int SUMMED_COLUMNS = SUMMED_CHUNKS *PER_CHUNK<T>;
constexpr int FEWEST_SUMMING_THREADS = 256, MOST_SUMMING_THREADS = 512;

// A block's groups of `threads` take neighbouring rows. The grid is [tiles of columns, walkers], and the
// walkers go down the rows together.
struct column_plan {
    int threads;
    unsigned block, walkers;
    int64_t tiles;
    bool dense; // no input has gaps between its rows
};

static inline column_plan plan_columns(const uw_job *job, row_shape shape, bool whole_rows) {
    int per_chunk = UW_CHUNK_BYTES / uw_dtype_size(job->dtype), columns = SUMMED_CHUNKS * per_chunk;
    bool strays = row_bytes(shape) % UW_CHUNK_BYTES || !uw_has_layout(shape.x, UW_ROWS | UW_ALIGNED);
    int threads = whole_rows ? threads_per_row(shape, strays, SUMMED_CHUNKS, MOST_SUMMING_THREADS)
                             : FEWEST_SUMMING_THREADS;
    if (whole_rows && threads * columns < row_length(shape)) threads *= 2; // one tile, strays and all
    unsigned block = max(threads, FEWEST_SUMMING_THREADS);
    int64_t tiles = max(ceil_div(row_length(shape), threads * columns), (int64_t)1);
    int64_t walkers = max(job->gpu.sms * (MOST_SUMMING_THREADS / block) / tiles, (int64_t)1);

    // Rows that are a multiple of `per_chunk` apart have their chunks at the same columns.
    if (strays) walkers = max(walkers / per_chunk, (int64_t)1) * per_chunk;
    return {threads, block, (unsigned)min(walkers, ceil_div(row_count(shape), block / threads)), tiles};
}

template <typename F> struct column_sums {
    float at[F::COLUMN_SUMS][SUMMED_COLUMNS<typename F::element> + 1];
};

template <typename T> DEVICE void store_sums(float *row, slice_place at, const float *sums) {
    for (int first = 0; first < SUMMED_COLUMNS<T>; first += PER_CHUNK<float>) {
        int c = first / PER_CHUNK<T>;
        float *to = row + at.origin + column_of_chunk(at, c, PER_CHUNK<T>) + first % PER_CHUNK<T>;
        if (!holds_chunk(at, c)) break;
        if (phase_of(to) == 0)
            *(float4 *)to = {sums[first], sums[first + 1], sums[first + 2], sums[first + 3]};
        else
            for (int e = 0; e < PER_CHUNK<float>; e++) to[e] = sums[first + e];
    }
    if (at.stray >= 0) row[at.origin + at.stray] = sums[SUMMED_COLUMNS<T>];
}

// Where a block has several groups, they pool their sums in shared memory first.
template <typename T>
DEVICE void store_partial(float *partial, int64_t length, slice_place at, const float *sums) {
    extern __shared__ float4 pool[];
    int groups = blockDim.x / at.threads;
    float *of_groups = (float *)pool;
    store_sums<T>(groups == 1 ? partial : of_groups + threadIdx.x / at.threads * length, at, sums);
    if (groups == 1) return;
    __syncthreads();
#pragma unroll 1
    for (int column = threadIdx.x; column < length; column += blockDim.x) {
        double sum = 0; // hundreds of like terms would all round the same way in f32
#pragma unroll 2
        for (int group = 0; group < groups; group++) sum += of_groups[group * (int)length + column];
        partial[column] = sum;
    }
    __syncthreads();
}

// If `split` has parts, an earlier launch has summarised the rows. `partials` is [walkers, sums, length].
template <typename F>
__global__ void __launch_bounds__(MOST_SUMMING_THREADS, 1)
    rows_with_column_sums(operands_of<F> rows, F formula, column_plan plan, split_rows<F> split,
                          float *partials) {
    typedef typename F::element T;
    constexpr int CHUNKS = SUMMED_CHUNKS;
    int groups = blockDim.x / plan.threads, group = threadIdx.x / plan.threads,
        me = threadIdx.x % plan.threads;
    int64_t walker = blockIdx.x % plan.walkers, tile = blockIdx.x / plan.walkers,
            stride = plan.walkers * groups;
    slice_place home = place_in_tile<F>(rows, min(walker * groups + group, rows.count - 1), me, plan.threads,
                                        tile, plan.threads * SUMMED_COLUMNS<T>);
    auto in_row = [&](int64_t row) {
        bool exists = row < rows.count;
        return slice_place{row,          home.origin,
                           home.first,   exists ? home.stray : -1,
                           home.threads, exists ? home.chunks_left : 0};
    };
    auto prefetch_row = [&](int64_t row) {
        int length = min(rows.length - home.origin, (int64_t)plan.threads * SUMMED_COLUMNS<T>);
        bool together = groups > 1 && plan.dense; // the block's rows are then one run
        if ((together ? threadIdx.x : me) == 0 && row < rows.count)
            prefetch_stretch<F>(rows, row, home.origin,
                                together ? min(rows.count - row, (int64_t)groups) * length : length);
    };
    prefetch_row(walker * groups + group);
    wait_for_earlier_kernels();

    chunk vectors[CHUNKS][MOST_ROW_VECTORS] = {};
    for (int c = 0; c < CHUNKS; c++)
        if (holds_chunk(home, c)) load_vectors(slice<F, CHUNKS>{rows, home}, c, vectors[c]);
    column_sums<F> sums = {};
    auto next = formula.begin(home.row);
    for (int64_t row = walker * groups + group; row - group < rows.count; row += stride) {
        auto given = next;
        slice<F, CHUNKS> mine = load_slice<CHUNKS>(rows, formula, given, in_row(row));
        next = formula.begin(min(row + stride, rows.count - 1));
        mine.held_vectors = vectors;
        prefetch_row(row + stride);
        typename F::summary part =
            split.parts ? some_parts(split, row, me, plan.threads) : formula.summarise(given, mine);
        auto outcome = formula.finish(given, group_reduce<F::merge>(part, plan.threads),
                                      me == 0 && tile == 0 && row < rows.count);
        if (plan.threads > WARP) __syncthreads(); // the next turn's reduction uses the same memory
        rewrite_slice<CACHED>(mine, [&](const point &at, float *out, int number) {
            float all[F::OUTPUTS + F::COLUMN_SUMS];
            formula.write(outcome, at, all);
            for (int o = 0; o < F::OUTPUTS; o++) out[o] = all[o];
            for (int s = 0; s < F::COLUMN_SUMS; s++) sums.at[s][number] += all[F::OUTPUTS + s];
        });
    }
    if (!partials) return;
#pragma unroll
    for (int s = 0; s < F::COLUMN_SUMS; s++)
        store_partial<T>(partials + (walker * F::COLUMN_SUMS + s) * rows.length, rows.length, home,
                         sums.at[s]);
}

constexpr int ADDING_THREADS = 1024;

DEVICE float add_floats(float a, float b) { return a + b; }

template <typename T>
__global__ void __launch_bounds__(ADDING_THREADS)
    add_partials(T *first, T *second, const float *partials, int walkers, int sums, int64_t length) {
    int64_t column = thread_in_grid();
    float sum = 0;
    wait_for_earlier_kernels();
#pragma unroll 8
    for (int walker = threadIdx.y; walker < walkers; walker += blockDim.y)
        sum += column < sums * length ? partials[walker * sums * length + column] : 0;
    sum = column_reduce<add_floats, ADDING_THREADS>(sum);
    T *to = column < length ? first : second;
    if (threadIdx.y == 0 && column < sums * length && to)
        to[column < length ? column : column - length] = sum;
}

template <bool WHOLE_ROWS> struct column_sums_rung {
    static constexpr uint32_t ARCHITECTURES = UW_ANY_GPU;
    static constexpr unsigned LAYOUT = UW_ROWS;

    static size_t summary_bytes(row_shape shape) { return WHOLE_ROWS ? 0 : bytes_of_parts(shape); }
    static size_t scratch_bytes(const uw_job *job, row_shape shape) {
        size_t walkers = plan_columns(job, shape, WHOLE_ROWS).walkers;
        return summary_bytes(shape) + walkers * MOST_COLUMN_SUMS * row_length(shape) * sizeof(float);
    }
    static const char *objection(const uw_job *, row_shape shape) {
        bool fits = !WHOLE_ROWS || row_bytes(shape) <= SUMMED_CHUNKS * UW_CHUNK_BYTES * MOST_SUMMING_THREADS;
        return fits ? nullptr : "a row does not fit in a block's registers";
    }

    // The sums go to `first` and `second`, which may be null.
    template <typename F, typename T>
    static void run(const uw_job *job, const row_operands<T> &rows, const F &formula, T *first, T *second) {
        column_plan plan = plan_columns(job, rows.shape, WHOLE_ROWS);
        plan.dense = true;
        for (int i = 0; i < F::INPUTS; i++) plan.dense &= !rows.in[i].data || rows.in[i].pitch == rows.length;
        float *partials = first || second
                              ? (float *)(engine_scratch(job, rows.shape) + summary_bytes(rows.shape))
                              : nullptr;
        split_rows<F> split = {};
        if constexpr (!WHOLE_ROWS) {
            split = split_rows_of<F>(job, rows.shape);
            if (rows.count)
                launch(job, summarise_parts<F, false>, {rows.count * split.parts, TILE_THREADS}, rows,
                       formula, split);
        }
        size_t groups = plan.block / plan.threads,
               pool = groups > 1 ? groups * rows.length * sizeof(float) : 0;
        if (rows.count)
            launch(job, rows_with_column_sums<F>, {plan.walkers * plan.tiles, plan.block, pool}, rows,
                   formula, plan, split, partials);
        if (!first && !second) return;
        unsigned height = power_of_two_for(plan.walkers / 4, ADDING_THREADS / WARP),
                 width = ADDING_THREADS / height;
        launch(job, add_partials<T>, {ceil_div(F::COLUMN_SUMS * rows.length, width), {width, height}}, first,
               second, partials, plan.walkers, F::COLUMN_SUMS, rows.length);
    }
};

struct persistent_rung : column_sums_rung<true> {
    static constexpr const char *IDEA = "read once: threads keep their columns' sums from row to row";
};

struct wide_rung : column_sums_rung<false> {
    static constexpr const char *IDEA =
        "any length: summarise the rows first, then walk down tiles of columns";
};
