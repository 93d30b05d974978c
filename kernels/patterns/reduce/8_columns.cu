// Along any axis but the last, the rungs before need a transposed copy. Here each thread walks down its own
// columns, beside its neighbours, so nothing is moved. The block's rows of threads take turns along the axis,
// and so do several blocks when there are too few columns to fill the GPU.
#include "device/columns.cuh"
#include "reduce.cuh"

constexpr int THREADS = 256, AT_ONCE = 8, BLOCKS_PER_SM = 4;

// Narrower blocks fill the GPU more cheaply than blocks that share their columns.
constexpr int WANTED_PER_SM = 2 * BLOCKS_PER_SM, NARROWEST_BYTES = 256;

template <formula F, typename T, int WIDTH>
__global__ void __launch_bounds__(THREADS, F == ARGMAX || WIDTH > 4 ? blocks_that_fit(THREADS, 2)
                                                                    : blocks_that_barely_fit(THREADS, 4))
    reduce_columns(const __grid_constant__ reduction<T> r, strands all, strand_strides strides,
                   unsigned *counters) {
    unsigned strip = blockIdx.x / r.parts, part = blockIdx.x % r.parts;
    int64_t strand = (int64_t)strip * blockDim.x + threadIdx.x;
    const T *x = r.x + start_of_strand<WIDTH>(all, strides, strand);
    int64_t length = strand < all.count ? all.length : 0;
    int height = blockDim.y, tile = height * AT_ONCE;
    partial<F> totals[WIDTH];
    for (partial<F> &total : totals) total = identity<F>();
#pragma unroll 1 // or these addresses would be kept in registers
    for (int i = 0; i < AT_ONCE / 2; i++) {
        int64_t step = (int64_t)part * tile + threadIdx.y + i * height;
        if (step < length) prefetch(x + step * strides.step);
    }
    wait_for_earlier_kernels();

    for (int64_t first = (int64_t)part * tile + threadIdx.y; first < length;
         first += (int64_t)r.parts * tile) {
        chunk loaded[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (first + i * height < length)
                loaded[i] = load_step<T, WIDTH>(x + (first + i * height) * strides.step);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (first + i * height >= length) break;
            floats<T> values = unpack<T>(loaded[i]);
#pragma unroll
            for (int w = 0; w < WIDTH; w++)
                totals[w] = combine(totals[w], element<F>(values.at[w], first + i * height, r.sign));
        }
    }

    bool writes = threadIdx.y == 0 && strand < all.count;
    if (r.parts > 1) {
        partial<F> *partials = (partial<F> *)r.partials + strand * WIDTH;
#pragma unroll
        for (int w = 0; w < WIDTH; w++) {
            partial<F> total = column_reduce<combine<F>, THREADS>(totals[w]);
            if (writes) partials[part * r.rows.count + w] = total;
            totals[w] = identity<F>();
        }
        if (!is_last_block(&counters[strip], r.parts)) return;
        for (unsigned other = threadIdx.y; other < r.parts && strand < all.count; other += height)
#pragma unroll
            for (int w = 0; w < WIDTH; w++)
                totals[w] = combine(totals[w], partials[other * r.rows.count + w]);
    }
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        partial<F> total = column_reduce<combine<F>, THREADS>(totals[w]);
        if (writes) write_result(r, strand * WIDTH + w, total);
    }
}

static strands strands_of(const uw_job *job) {
    const uw_tensor *x = &job->tensors[X];
    if (!has_chunk_strands(x)) return strands_of(x, 1, THREADS, AT_ONCE);
    int64_t most_blocks = ceil_div(x->shape[0] * x->shape[1] * uw_dtype_size(x->dtype), NARROWEST_BYTES);
    return strands_of(x, UW_CHUNK_BYTES / uw_dtype_size(x->dtype), THREADS, AT_ONCE,
                      min(most_blocks, (int64_t)job->gpu.sms * WANTED_PER_SM));
}

static int64_t parts_of(const uw_job *job, strands all) {
    int64_t blocks_fed = all.length / (2 * AT_ONCE * all.threads.y);
    return max(min(blocks_fed, min(job->gpu.sms * BLOCKS_PER_SM, UW_COUNTERS) / all.blocks), (int64_t)1);
}

static size_t scratch_bytes(const uw_job *job) {
    int64_t parts = parts_of(job, strands_of(job));
    return parts > 1 ? bytes_of_partials(job, parts) : 0;
}

template <typename T> static void run(const uw_job *job) {
    strands all = strands_of(job);
    reduction<T> r = reduction_of<T>(job, parts_of(job, all));
    auto kernel = has_chunk_strands(&job->tensors[X]) ? FOR_FORMULA(job, reduce_columns, T, PER_CHUNK<T>)
                                                      : FOR_FORMULA(job, reduce_columns, T, 1);
    launch(job, kernel, {all.blocks * r.parts, all.threads}, r, all, strand_strides_of(&job->tensors[X]),
           job->counters);
}

RUNG(reduce_columns) = {
    .name = "columns",
    .idea = "for an outer axis: threads side by side, each down its own columns",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_COLUMNS},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
