// A short row of odd length is mostly head and tail. But many dense rows together are one long run, so a
// block copies that span to shared memory in whole chunks, works on its rows there, and copies the results
// out.
#pragma once

#include "device/rows/slice.cuh"

struct narrow_rung {
    static constexpr const char *IDEA = "short rows: a block moves many at once through shared memory";
    static constexpr uint32_t ARCHITECTURES = UW_ANY_GPU;
    static constexpr unsigned LAYOUT = UW_DENSE | UW_ALIGNED;
    static constexpr int THREADS = 128, CHUNKS = 4, BLOCKS_AHEAD = 128, MOST_PER_ROW = THREADS / 8;

    static __host__ __device__ constexpr int chunks(int inputs) { return inputs == 1 ? CHUNKS : CHUNKS / 2; }

    static const char *objection(const uw_job *, row_shape shape) {
        if (shape.has_own_loader) return "it does not take a mask";
        bool fits = row_bytes(shape) <= MOST_PER_ROW * chunks(shape.inputs) * UW_CHUNK_BYTES;
        return fits ? nullptr : "a row is too long for half a warp";
    }
    static size_t scratch_bytes(const uw_job *, row_shape) { return 0; }
    template <typename F> static void run(const uw_job *job, const operands_of<F> &rows, const F &formula);
};

// A span has a multiple of 8 rows, so it starts on a chunk, and only the last can end within one.
template <typename T> DEVICE void copy_span(T *to, const T *from, unsigned elements) {
    constexpr int THREADS = narrow_rung::THREADS, CHUNKS = narrow_rung::CHUNKS;
    unsigned me = threadIdx.x, chunks = elements / PER_CHUNK<T>, stray = chunks * PER_CHUNK<T> + me;
    chunk held[CHUNKS];
#pragma unroll
    for (int c = 0; c < CHUNKS; c++)
        if (me + c * THREADS < chunks) held[c] = ((const chunk *)from + me)[c * THREADS];
    if (stray < elements) to[stray] = from[stray];
#pragma unroll
    for (int c = 0; c < CHUNKS; c++)
        if (me + c * THREADS < chunks) ((chunk *)to + me)[c * THREADS] = held[c];
}

// In shared memory a row's chunks begin at its first column, whatever their address. A thread's share is a
// slice of those, and some of the few columns after them.
template <typename F> struct narrow_share {
    slice<F, narrow_rung::chunks(F::INPUTS)> whole;
    int tail, length;
};

template <typename F, typename Visit> DEVICE void for_tail(const narrow_share<F> &mine, Visit visit) {
    const operands_of<F> &rows = mine.whole.rows;
#pragma unroll 1
    for (int column = mine.tail; column < mine.length; column += mine.whole.at.threads) {
        point at = {.base = column};
        for (int i = 0; i < F::INPUTS; i++) at.in[i] = rows.in[i].data[column];
        for (int v = 0; v != F::VECTORS; v++) at.vector[v] = element_of(rows.vector[v], column);
        visit(at);
    }
}

template <typename F, typename Visit> DEVICE void for_each(const narrow_share<F> &mine, Visit visit) {
    for_each(mine.whole, visit);
    for_tail(mine, visit);
}

template <typename F> DEVICE float largest_of(const narrow_share<F> &mine) {
    float largest = largest_of(mine.whole);
    for_tail(mine, [&](const point &at) { largest = fmaxf(largest, at.in[0]); });
    return largest;
}

// `staged` has this one row. A group that has run out of rows still takes part in the shuffles.
template <typename F>
DEVICE void run_staged_row(const operands_of<F> &staged, const F &formula, int64_t row, bool exists, int me,
                           int threads) {
    constexpr int N = PER_CHUNK<typename F::element>;
    unsigned length = exists ? staged.length : 0;
    auto given = formula.begin(row);
    slice_place at = {0, 0, me * N, -1, threads, (int)(length / N) - me};
    narrow_share<F> mine = {load_slice<narrow_rung::chunks(F::INPUTS), STAGED>(staged, formula, given, at),
                            (int)(length / N * N) + me, (int)length};
    typename F::summary all = formula.summarise(given, mine);
    if (threads > 1) all = warp_reduce<F::merge>(all, threads);
    auto outcome = formula.finish(given, all, me == 0 && exists);
    if constexpr (F::OUTPUTS > 0) {
        store_slice<STAGED>(mine.whole, formula, outcome);
        for_tail(mine, [&](const point &at) {
            float out[F::OUTPUTS];
            formula.write(outcome, at, out);
            for (int o = 0; o < F::OUTPUTS; o++) staged.out[o].data[at.base] = out[o];
        });
    }
}

template <typename F>
__global__ void __launch_bounds__(narrow_rung::THREADS, blocks_that_fit(narrow_rung::THREADS, 7))
    narrow_rows(operands_of<F> rows, F formula, int log_threads, int rows_per_block) {
    __shared__ chunk buffers[F::INPUTS + F::OUTPUTS][narrow_rung::THREADS * narrow_rung::CHUNKS];
    int64_t first_row = (int64_t)blockIdx.x * rows_per_block, start = first_row * rows.length;
    int length = rows.length, count = min(rows.count - first_row, (int64_t)rows_per_block);
    auto span_of = [&](int i) { return (typename F::element *)buffers[i]; };
    if (threadIdx.x == 0 && blockIdx.x + narrow_rung::BLOCKS_AHEAD + 1 < gridDim.x)
        prefetch_stretch<F>(rows, first_row + narrow_rung::BLOCKS_AHEAD * rows_per_block, 0, count * length);
    wait_for_earlier_kernels();
    for (int i = 0; i < F::INPUTS; i++) copy_span(span_of(i), rows.in[i].data + start, count * length);
    __syncthreads();

    int threads = 1 << log_threads, group = threadIdx.x >> log_threads;
    operands_of<F> staged = {.length = length};
    for (int v = 0; v != F::VECTORS; v++) staged.vector[v] = rows.vector[v];
#pragma unroll 1
    for (int turn = 0; turn < count; turn += narrow_rung::THREADS >> log_threads) {
        int row = min(turn + group, count - 1);
        for (int i = 0; i < F::INPUTS; i++) staged.in[i].data = span_of(i) + row * length;
        for (int o = 0; o != F::OUTPUTS; o++) staged.out[o].data = span_of(F::INPUTS + o) + row * length;
        run_staged_row(staged, formula, first_row + row, turn + group < count, threadIdx.x & (threads - 1),
                       threads);
    }

    __syncthreads();
    for (int o = 0; o != F::OUTPUTS; o++)
        if (rows.out[o].data) copy_span(rows.out[o].data + start, span_of(F::INPUTS + o), count * length);
}

template <typename F> void narrow_rung::run(const uw_job *job, const operands_of<F> &rows, const F &formula) {
    if constexpr (!LOADS_LAST_INPUT<F>) {
        int64_t bytes = max(row_bytes(rows.shape), (int64_t)1);
        int threads = power_of_two_for(ceil_div(bytes, chunks(F::INPUTS) * sizeof(chunk)), MOST_PER_ROW),
            groups = THREADS / threads;
        int turns =
            min(CHUNKS * UW_CHUNK_BYTES * threads / bytes, ceil_div(rows.count, groups * job->gpu.sms));
        launch(job, narrow_rows<F>, {ceil_div(rows.count, turns * groups), THREADS}, rows, formula,
               __builtin_ctz(threads), turns * groups);
    }
}
