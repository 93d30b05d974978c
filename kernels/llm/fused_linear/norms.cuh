// The two steps that need more than a pair: the norm of a row of x, and the norm of a head. Where a rung
// cannot do them itself, they are small kernels before and after it.
#pragma once

#include "device/chunk.cuh"
#include "device/ptx/cluster.cuh"
#include "device/ptx/math.cuh"
#include "device/ptx/tma_runs.cuh"
#include "device/reduce.cuh"
#include "finish.cuh"

constexpr int NORM_THREADS = 256;

DEVICE float add(float a, float b) { return a + b; }

template <typename T> DEVICE float squares_of(chunk x) {
    float squares = 0;
#pragma unroll
    for (float value : unpack<T>(x).at) squares += value * value;
    return squares;
}

template <typename T> DEVICE chunk normalised(chunk x, float rstd, chunk weight) {
    floats<T> values = unpack<T>(x), weights = unpack<T>(weight);
#pragma unroll
    for (int i = 0; i < PER_CHUNK<T>; i++) values.at[i] *= rstd * weights.at[i];
    return pack(values);
}

template <typename T> DEVICE float rstd_of(const layer<T> &l, float squares) {
    return rsqrtf(squares * l.over_k + l.eps);
}

// A block for each row. The rows of `to` are whole chunks.
template <typename T>
static __global__ void __launch_bounds__(NORM_THREADS) normalise_rows(layer<T> l, T *to, int64_t pitch) {
    constexpr int GAP = NORM_THREADS * PER_CHUNK<T>;
    int first = threadIdx.x * PER_CHUNK<T>;
    let_next_kernel_start();
    if (first < l.k) prefetch(l.norm + first);
    const T *x = l.x + blockIdx.x * l.x_pitch;
    to += blockIdx.x * pitch;
    wait_for_earlier_kernels();
    chunk own = load_within(x, first, l.k),
          own_weight = load_within(l.norm, first, l.k); // often all that it has
    float squares = squares_of<T>(own);
#pragma unroll 1
    for (int k = first + GAP; k < l.k; k += GAP) squares += squares_of<T>(load_within(x, k, l.k));
    float rstd = rstd_of(l, block_reduce<add>(squares));
    if (first < l.k) store_chunk(to + first, normalised<T>(own, rstd, own_weight));
#pragma unroll 1
    for (int k = first + GAP; k < l.k; k += GAP)
        store_chunk(to + k, normalised<T>(load_within(x, k, l.k), rstd, load_within(l.norm, k, l.k)));
}

// A warp for each head of each row. Values have no norm.
template <typename T>
static __global__ void __launch_bounds__(NORM_THREADS)
    finish_heads(layer<T> l, const float *all_sums, const T *head_norms) {
    let_next_kernel_start();
    wait_for_earlier_kernels();
    int heads = l.query_heads + 2 * l.kv_heads, lane = threadIdx.x % WARP;
    int64_t warp = thread_in_grid() / WARP;
    if (warp >= (int64_t)l.rows * heads) return;
    int row = warp / heads, head = warp % heads;
    const float *sums = all_sums + warp * 2 * l.span;
    float squares = 0;
    for (int i = lane; i < 2 * l.span; i += WARP) squares += sums[i] * sums[i];
    float rstd = rsqrtf(warp_reduce<add>(squares) / (2 * l.span) + l.eps);
    for (int i = lane; i < l.span; i += WARP) {
        float2 two = {sums[i], sums[i + l.span]};
        if (head < l.query_heads + l.kv_heads) {
            const T *weights = head_norms + (head < l.query_heads ? 0 : 2 * l.span);
            two = {two.x * rstd * (float)weights[i], two.y * rstd * (float)weights[i + l.span]};
        }
        pair_plan<T> plan = plan_pair(l, HEADS, head * l.span + i);
        finish_pair(l, HEADS, plan, row, load_for_row(l, HEADS, plan, row), two);
    }
}

// The scratch holds the normalised x, and then the sums of heads that wait for their norm.
static inline int64_t normalised_pitch(const uw_job *job) {
    constexpr int PER_LINE = UW_BOX_BYTES / sizeof(f16);
    return job->tensors[NORM].dtype ? ceil_div(job->tensors[X].shape[1], PER_LINE) * PER_LINE : 0;
}

static inline size_t scratch_for_norms(const uw_job *job) {
    size_t of_heads = job->tensors[HEAD_NORMS].dtype ? job->tensors[WEIGHT].shape[0] * sizeof(float) : 0;
    return job->tensors[X].shape[0] * (normalised_pitch(job) * sizeof(f16) + of_heads);
}

// Points `l` at a normalised copy of x.
template <typename T> static void normalise_first(const uw_job *job, layer<T> &l) {
    if (!l.norm || l.k == 0) return;
    launch(job, normalise_rows<T>, {l.rows, NORM_THREADS}, l, (T *)job->scratch, normalised_pitch(job));
    l.x = (T *)job->scratch, l.x_pitch = normalised_pitch(job), l.norm = nullptr;
}

// Calls `product(l, W())`, with the type of the weights. Heads with a norm start as a plain layer's f32
// output.
template <typename T, typename Product> static void run_layer(const uw_job *job, Product product) {
    if (job->tensors[X].shape[0] == 0) return; // the cache keeps the call from being empty
    const T *head_norms = data<T>(job, HEAD_NORMS);
    layer<T> whole = layer_of<T>(job), l = whole;
    if (head_norms) {
        l.y = (char *)((T *)job->scratch + l.rows * normalised_pitch(job)), l.y_pitch = l.n * sizeof(float);
        l.ends = PLAIN, l.f32_output = true, l.span = FREE_SPAN, l.pairs = pairs_among(l.n, FREE_SPAN);
    }
    if (job->tensors[WEIGHT].dtype == UW_E4M3)
        product(l, e4m3());
    else
        product(l, T());
    if (!head_norms) return;
    whole.scales = nullptr, whole.bias = nullptr;
    int64_t warps = (int64_t)l.rows * (l.query_heads + 2 * l.kv_heads);
    launch(job, finish_heads<T>, {ceil_div(warps * WARP, NORM_THREADS), NORM_THREADS}, whole, (float *)l.y,
           head_norms);
}
