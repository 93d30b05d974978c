// An additive mask may lower a whole row so far that its lse, the peak plus the log of a sum, rounds to the
// peak. Padding that is masked with the lowest float does. The row's exp(s - lse) then add up to that sum
// rather than to 1. Every gradient is linear in the weights and in d_o, so this divides the row of d_o by the
// sum instead, and the rungs need not know.
#include "rescale.cuh"

#include "../register_tiles.cuh"
#include "two_passes.cuh"

// The sums of exp(s - lse) along the thread's rows. Each is a share of the row's, over a few of its keys.
template <typename T>
DEVICE void sum_weights(float (&sums)[TM], const attention &a, const gradients<T> &g, const owned_tile &t,
                        const float *lse) {
    __shared__ __align__(16) tile left, right;
    const sequence &s = t.of;
    const head_rows<const T> &q = g.of[QUERIES].for_scores, &k = g.of[KEYS].for_scores;
    span keys = rows_to_visit<QUERIES>(a, s, {t.first, t.first + TILE - 1});
    for (int start = keys.first; start <= keys.last; start += TILE) {
        float scores[TM][TN] = {};
        block_add_scores<T>(
            scores, {row_of(q, s.batch, t.head, t.first), q.row_stride, s.queries - t.first, a.size},
            {row_of(k, s.batch, t.head / a.group, start), k.row_stride, s.keys - start, a.size}, left, right);
        for (int n = 0; n < TM * TN; n++) left[my_row(n / TN)][my_key(n % TN)] = scores[n / TN][n % TN];
#pragma unroll 1
        for (int n = 0; n < TM * TN; n++) {
            int row = my_row(n / TN), key = my_key(n % TN);
            float score = masked_score<T>(a, s, t.head, t.first + row, start + key, left[row][key]);
            left[row][key] = score == -INFINITY ? 0 : fast_exp2((score - lse[row]) * LOG2_E);
        }
        for (int n = 0; n < TM * TN; n++) sums[n / TN] += left[my_row(n / TN)][my_key(n % TN)];
        __syncthreads();
    }
}

// A block copies TILE rows of d_o. Padding seldom has a gradient, so most blocks do no more.
template <typename T>
static __global__ void __launch_bounds__(THREADS)
    rescale_gradient(const __grid_constant__ attention a, const __grid_constant__ gradients<T> g,
                     const float *lse, head_rows<T> copy) {
    __shared__ float divisors[TILE];
    wait_for_earlier_kernels();
    owned_tile t = owned_tile_of<QUERIES>(a, TILE, blockIdx.x);
    lse += lse_index(a, t.of, t.head, t.first);
    int rows = min(a.queries - t.first, TILE), chunks = ceil_div(a.value_size, PER_CHUNK<T>);
    auto is_coarse = [&](int row) { return fabsf(lse[row]) >= (int)COARSE_LSE && lse[row] != -INFINITY; };
    auto load = [&](int i) {
        const T *row = row_of(g.of[QUERIES].for_dp, t.of.batch, t.head, t.first + i / chunks);
        return load_within(row, i % chunks * PER_CHUNK<T>, a.value_size);
    };
    auto store = [&](int i, chunk values) {
        store_chunk((chunk *)row_of(copy, t.of.batch, t.head, t.first + i / chunks) + i % chunks, values);
    };

    bool matters = false;
    for (int i = threadIdx.x; i < rows * chunks; i += THREADS) {
        chunk values = load(i);
        store(i, values);
        if (is_coarse(i / chunks))
            for (float value : unpack<T>(values).at) matters |= value != 0;
    }
    if (!__syncthreads_or(matters)) return;

    float sums[TM] = {};
    sum_weights(sums, a, g, t, lse);
#pragma unroll
    for (int i = 0; i < TM; i++) {
        float sum = row_reduce<plus>(sums[i]);
        if (my_key(0) == 0) divisors[my_row(i)] = sum;
    }
    __syncthreads();
    for (int i = threadIdx.x; i < rows * chunks; i += THREADS) {
        if (!is_coarse(i / chunks) || divisors[i / chunks] == 0) continue;
        floats<T> values = unpack<T>(load(i));
        for (float &value : values.at) value *= fast_reciprocal(divisors[i / chunks]);
        store(i, pack<T>(values));
    }
}

// Its rows are padded to whole chunks.
static uw_tensor copy_of_gradient(const uw_job *job) {
    uw_tensor copy = job->tensors[DO];
    int64_t per_chunk = UW_CHUNK_BYTES / uw_dtype_size(copy.dtype);
    copy.data = job->scratch;
    copy.strides[ROW_AXIS] = ceil_div(copy.shape[SIZE_AXIS], per_chunk) * per_chunk;
    for (int axis = HEAD_AXIS; axis >= 0; axis--)
        copy.strides[axis] = copy.strides[axis + 1] * copy.shape[axis + 1];
    return copy;
}

size_t uw_rescaled_bytes(const uw_job *job) {
    constexpr int ALIGNMENT = 256;
    const uw_tensor *mask = &job->tensors[MASK];
    if (!uw_has_elements(mask) || mask->dtype == UW_BOOL) return 0;
    uw_tensor copy = copy_of_gradient(job);
    int64_t bytes = copy.shape[BATCH_AXIS] * copy.strides[BATCH_AXIS] * uw_dtype_size(copy.dtype);
    return ceil_div(bytes, ALIGNMENT) * ALIGNMENT;
}

template <typename T> static void run(const uw_job *job) {
    attention a = attention_of(job, &job->tensors[Q]);
    uw_tensor copy = copy_of_gradient(job);
    launch(job, rescale_gradient<T>, {owned_tiles<QUERIES>(a, TILE), THREADS}, a, gradients_of<T>(job),
           data<float>(job, LSE), head_rows_of<T>(&copy));
}

uw_job uw_rescale_gradient(const uw_job *job) {
    static void (*const run_for[UW_DTYPE_COUNT])(const uw_job *) = EACH_FLOAT(run);
    uw_job rescaled = *job;
    if (size_t bytes = uw_rescaled_bytes(job)) {
        run_for[job->dtype](job);
        rescaled.tensors[DO] = copy_of_gradient(job);
        rescaled.scratch = (char *)job->scratch + bytes;
    }
    return rescaled;
}
