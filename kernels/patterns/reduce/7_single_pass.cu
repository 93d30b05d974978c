// What is left is the width of the loads and the second launch. Threads read 16-byte chunks, several at once.
// Each block counts itself off when its partial is written, and the last one combines them all, in a fixed
// order. A short row gets only as many threads as it can feed, and shares its block with other rows.
#include "device/prefetch.cuh"
#include "reduce.cuh"

constexpr int THREADS = 512, BLOCKS_PER_SM = 2, BLOCKS_AHEAD = 32;

// An argmax needs some of the registers for its index.
static __host__ __device__ constexpr int loads_at_once(formula f) { return f == ARGMAX ? 4 : 8; }

template <formula F, typename T> DEVICE partial<F> reduce_chunk(chunk packed, int64_t first, float sign) {
    floats<T> values = unpack<T>(packed);
    partial<F> total = element<F>(values.at[0], first, sign);
#pragma unroll
    for (int i = 1; i < PER_CHUNK<T>; i++) total = combine(total, element<F>(values.at[i], first + i, sign));
    return total;
}

// An argmax only notes which chunk holds the best value. A thread meets its chunks in order, so the first
// stays.
template <formula F, typename T>
DEVICE partial<F> with_chunk(partial<F> total, chunk packed, int64_t number, float sign) {
    if constexpr (F == ARGMAX) {
        float best = reduce_chunk<MAX, T>(packed, 0, sign).value;
        return !(best <= total.value) && total.value == total.value ? partial<F>{number, best} : total;
    } else {
        return combine(total, reduce_chunk<F, T>(packed, 0, sign));
    }
}

// The share of thread `me` in a group of `threads`, which is number `part` of the groups on this row.
template <formula F, typename T>
DEVICE partial<F> reduce_share(const reduction<T> &r, int64_t row, unsigned part, int me, int threads) {
    const T *x = r.x + row * r.rows.pitch;
    cut_run run = cut_into_chunks(x, r.rows.length);
    const chunk *chunks = (const chunk *)(x + run.head);
    constexpr int AT_ONCE = loads_at_once(F);
    int tile = threads * AT_ONCE;
    int64_t start = (int64_t)part * tile + me, end = run.chunks, step = (int64_t)r.parts * tile;

    partial<F> total = identity<F>();
    for (int64_t first = start; first < end; first += step) {
        int left = min(end - first, (int64_t)tile);
        chunk loaded[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (i * threads < left) loaded[i] = chunks[first + i * threads];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (i * threads < left) total = with_chunk<F, T>(total, loaded[i], first + i * threads, r.sign);
    }
    if constexpr (F == ARGMAX) {
        int64_t best = total.value == -INFINITY ? start : total.index;
        if (start < end) total = reduce_chunk<F, T>(chunks[best], run.head + best * PER_CHUNK<T>, r.sign);
    }
    for (int stray = me; part == 0 && stray < run.strays; stray += threads)
        total = combine(total, element_at<F>(r, row, index_of_stray<T>(run, stray)));
    return total;
}

template <formula F, typename T>
__global__ void __launch_bounds__(THREADS, blocks_that_fit(THREADS, BLOCKS_PER_SM))
    reduce_single_pass(const __grid_constant__ reduction<T> r, int threads, unsigned *counters) {
    unsigned part = blockIdx.x % r.parts, me = threadIdx.x % threads;
    int64_t row = (int64_t)(blockIdx.x / r.parts) * (THREADS / threads) + threadIdx.x / threads;
    if (r.parts > 1) // then every block has a whole tile
        for (int i = 0; i < loads_at_once(F) / 2; i++)
            prefetch(r.x + row * r.rows.pitch +
                     ((part * loads_at_once(F) + i) * THREADS + me) * PER_CHUNK<T>);
    if (threadIdx.x == 0 && threads < THREADS && r.rows.pitch == r.rows.length) { // short rows, in one piece
        int64_t each = THREADS / threads;
        auto prefetch_rows = [&](int64_t first) {
            if (first < r.rows.count)
                prefetch_elements(r.x + first * r.rows.pitch,
                                  min(r.rows.count - first, each) * r.rows.length);
        };
        if (blockIdx.x < BLOCKS_AHEAD) prefetch_rows(row);
        prefetch_rows(row + BLOCKS_AHEAD * each);
    }
    wait_for_earlier_kernels();
    partial<F> total = row < r.rows.count ? reduce_share<F>(r, row, part, me, threads) : identity<F>();
    total = group_reduce<combine<F>>(total, threads);
    if (r.parts == 1) {
        if (me == 0 && row < r.rows.count) write_result(r, row, total);
        return;
    }
    if (me == 0) ((partial<F> *)r.partials)[blockIdx.x] = total;
    if (is_last_block(&counters[row], r.parts)) finish_row<F>(r, row);
}

// How many threads could each have a full set of loads in flight on one row.
static int64_t threads_fed(const uw_job *job) {
    return ceil_div(job->tensors[X].shape[2] * uw_dtype_size(job->dtype),
                    loads_at_once(formula_of(job)) * sizeof(chunk));
}

// Rows are shared between blocks only to fill the GPU, and only where that repays the count-off.
static int64_t parts_of(const uw_job *job) {
    int64_t rows = uw_count(&job->tensors[Y]), blocks_fed = threads_fed(job) / THREADS;
    if (blocks_fed < 4 || rows > UW_COUNTERS) return 1;
    return max(min(blocks_fed, job->gpu.sms * BLOCKS_PER_SM / rows), (int64_t)1);
}

static size_t scratch_bytes(const uw_job *job) {
    int64_t parts = parts_of(job);
    return parts > 1 ? bytes_of_partials(job, parts) : 0;
}

template <typename T> static void run(const uw_job *job) {
    reduction<T> r = reduction_of<T>(job, parts_of(job));
    int threads = power_of_two_for(threads_fed(job), THREADS);
    // A load that takes one sector from each of many lines is slow.
    constexpr int BYTES_TO_FEED_FOUR = 192;
    if (r.rows.length * sizeof(T) >= BYTES_TO_FEED_FOUR) threads = max(threads, 4);
    launch(job, FOR_FORMULA(job, reduce_single_pass, T),
           {ceil_div(r.rows.count, THREADS / threads) * r.parts, THREADS}, r, threads, job->counters);
}

RUNG(reduce_single_pass) = {
    .name = "single_pass",
    .idea = "16-byte loads, and the last block finishes the job",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_ROWS},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
