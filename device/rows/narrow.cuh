// A short row of odd length is mostly head and tail. But many dense rows together are one long run, so a
// block copies that span to shared memory in whole chunks, works on its rows there, and copies the results
// out.
#pragma once

#include "device/rows/formula.cuh"

struct narrow_rung {
    static constexpr const char *IDEA = "short rows: a block moves many at once through shared memory";
    static constexpr uint32_t ARCHITECTURES = UW_ANY_GPU;
    static constexpr unsigned LAYOUT = UW_DENSE;
    static constexpr int THREADS = 128, CHUNKS = 4, PER_THREAD = 16, LONGEST = WARP * PER_THREAD;
    static_assert(PER_THREAD <= CHUNKS * PER_CHUNK<float>, "a span holds a row for each group of threads");

    static const char *objection(const uw_job *, row_shape shape) {
        if (shape.has_own_loader) return "it does not take a mask";
        return row_length(shape) > LONGEST ? "a row is too long for one warp" : nullptr;
    }
    static size_t scratch_bytes(const uw_job *, row_shape) { return 0; }
    template <typename F> static void run(const uw_job *job, const operands_of<F> &rows, const F &formula);
};

// A span keeps its phase in shared memory, so a chunk there is a chunk in global memory too.
struct span_buffer {
    chunk chunks[narrow_rung::THREADS * narrow_rung::CHUNKS + 1];
};

template <typename T> DEVICE T *span_in(span_buffer &buffer, const T *in_memory) {
    return (T *)buffer.chunks + phase_of(in_memory);
}

template <typename T> DEVICE void copy_span(T *to, const T *from, int elements) {
    constexpr int THREADS = narrow_rung::THREADS, CHUNKS = narrow_rung::CHUNKS;
    cut_run run = cut_into_chunks(from, elements);
    int me = threadIdx.x, left = (int)run.chunks - me, stray = index_of_stray<T>(run, me);
    chunk held[CHUNKS];
#pragma unroll
    for (int c = 0; c < CHUNKS; c++)
        held[c] = c * THREADS < left ? ((const chunk *)(from + run.head))[me + c * THREADS] : chunk{};
    if (me < run.strays) to[stray] = from[stray];
#pragma unroll
    for (int c = 0; c < CHUNKS; c++)
        if (c * THREADS < left) ((chunk *)(to + run.head))[me + c * THREADS] = held[c];
}

// A group of `threads` takes a row at a time, and thread `me` its columns me, me + threads, ...
template <typename F>
__global__ void __launch_bounds__(narrow_rung::THREADS)
    narrow_rows(operands_of<F> rows, F formula, int threads, int rows_per_block) {
    typedef typename F::element T;
    constexpr int THREADS = narrow_rung::THREADS, N = narrow_rung::PER_THREAD;
    extern __shared__ span_buffer buffers[]; // the inputs, the outputs, and then the vectors as f32
    float *vectors = (float *)(buffers + F::INPUTS + F::OUTPUTS);
    int64_t first_row = (int64_t)blockIdx.x * rows_per_block, start = first_row * rows.length;
    int length = rows.length, count = min(rows.count - first_row, (int64_t)rows_per_block);
    T *spans[F::INPUTS + F::OUTPUTS];
    for (int i = 0; i < F::INPUTS + F::OUTPUTS; i++)
        spans[i] = span_in(buffers[i], (i < F::INPUTS ? rows.in[i] : rows.out[i - F::INPUTS]).data + start);
    wait_for_earlier_kernels();

    for (int i = 0; i < F::INPUTS; i++) copy_span(spans[i], rows.in[i].data + start, count * length);
    for (int v = 0; v != F::VECTORS; v++)
#pragma unroll 1
        for (int column = threadIdx.x; column < length; column += THREADS)
            vectors[column * F::VECTORS + v] = element_of(rows.vector[v], column);
    __syncthreads();

    int me = threadIdx.x % threads, my_columns = (length - me + threads - 1) / threads;
    for (int row = threadIdx.x / threads; row < rows_per_block; row += THREADS / threads) {
        int used = row < count ? my_columns : 0, first = row * length + me;
        auto given = formula.begin(first_row + min(row, count - 1));
        float held[N][F::INPUTS];
#pragma unroll
        for (int e = 0; e < N; e++)
            for (int i = 0; i < F::INPUTS; i++)
                held[e][i] = e < used ? (float)spans[i][first + e * threads] : 0;
        auto mine = scattered_share<N>(used, [&](int e) {
            point at = {.base = me, .offset = e * threads};
            for (int i = 0; i < F::INPUTS; i++) at.in[i] = held[e][i];
            for (int v = 0; v != F::VECTORS; v++) at.vector[v] = vectors[(me + at.offset) * F::VECTORS + v];
            return at;
        });
        typename F::summary all = warp_reduce<F::merge>(formula.summarise(given, mine), threads);
        auto outcome = formula.finish(given, all, me == 0 && row < count);
        if constexpr (F::OUTPUTS > 0)
            for_each(mine, [&](const point &at) {
                float out[F::OUTPUTS];
                formula.write(outcome, at, out);
                for (int o = 0; o < F::OUTPUTS; o++) spans[F::INPUTS + o][first + at.offset] = out[o];
            });
    }

    __syncthreads();
    for (int o = 0; o != F::OUTPUTS; o++)
        if (rows.out[o].data) copy_span(rows.out[o].data + start, spans[F::INPUTS + o], count * length);
}

template <typename F> void narrow_rung::run(const uw_job *job, const operands_of<F> &rows, const F &formula) {
    if constexpr (!LOADS_LAST_INPUT<F>) {
        int threads = power_of_two_for(ceil_div(rows.length, PER_THREAD), WARP), groups = THREADS / threads;
        int64_t fit =
            THREADS * CHUNKS * PER_CHUNK<typename F::element> / max(rows.length, (int64_t)1) / groups;
        int rounds = min(fit, ceil_div(rows.count, groups * job->gpu.sms));
        size_t bytes =
            (F::INPUTS + F::OUTPUTS) * sizeof(span_buffer) + F::VECTORS * rows.length * sizeof(float);
        launch(job, narrow_rows<F>, {ceil_div(rows.count, rounds * groups), THREADS, bytes}, rows, formula,
               threads, rounds * groups);
    }
}
