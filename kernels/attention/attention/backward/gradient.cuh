// What the rungs of attention's gradient share. With s the masked, scaled scores,
//
//     p  = exp(s - lse)          dv = p^T do
//     dp = do v^T                dk = scale ds^T q
//     ds = p (dp - delta)        dq = scale ds k
//
// A query's delta is the sum of p dp along its row. That equals do . o, so it needs no pass over the keys.
#pragma once

#include "attention_backward.h"
#include "device/attention/summary.cuh"
#include "device/chunk.cuh"
#include "device/ptx/math.cuh"
#include "device/reduce.cuh"
#include "few_keys.cuh"
#include "rescale.cuh"

struct __align__(8) query_totals {
    float lse, delta; // a query that saw nothing has an lse of +infinity here, which makes its weights 0
};

// Queries and keys play mirrored parts, so each side's tensors are named by their part.
template <typename T> struct side_tensors {
    head_rows<const T> for_scores; // q or k
    head_rows<const T> for_dp;     // do or v
    head_rows<T> gradient;         // dq or dk
};

template <typename T> struct gradients {
    side_tensors<T> of[2];
    head_rows<T> dv;
    const query_totals *totals; // laid out like lse
    few_key_table few_keys;
};

static inline size_t totals_bytes(const uw_job *job) {
    return uw_count(&job->tensors[LSE]) * sizeof(query_totals);
}

template <typename T> static gradients<T> gradients_of(const uw_job *job) {
    auto input = [=](int t) { return head_rows_of<const T>(&job->tensors[t]); };
    auto output = [=](int t) { return head_rows_of<T>(&job->tensors[t]); };
    return {{{input(Q), input(DO), output(DQ)}, {input(K), input(V), output(DK)}},
            output(DV),
            (const query_totals *)job->scratch,
            few_key_table_of(attention_of(job, &job->tensors[Q]), (char *)job->scratch + totals_bytes(job))};
}

// The tensor cores' kernels pad heads with zeros to this many columns.
static inline int padded_size(const attention &a) {
    int widest = max(a.size, a.value_size);
    return widest <= 64 ? 64 : widest <= 128 ? 128 : 256;
}

static inline const char *lacks_rows(const uw_job *job) {
    return uw_has_elements(&job->tensors[Q]) && uw_has_elements(&job->tensors[K]) ? nullptr
                                                                                  : "TMA needs some rows";
}

DEVICE float plus(float a, float b) { return a + b; }

constexpr int TOTALS_THREADS = 256, LANES_PER_TOTAL = 4;

template <typename T>
static __global__ void find_totals(attention a, query_totals *totals, const float *lse, head_rows<const T> o,
                                   head_rows<const T> d_o) {
    wait_for_earlier_kernels();
    check_offsets(a);
    int64_t row = thread_in_grid() / LANES_PER_TOTAL, rows = (int64_t)a.batch * a.heads * a.queries;
    int lane = threadIdx.x % LANES_PER_TOTAL;
    float delta = 0;
    if (row < rows) {
        int64_t head = row / a.queries;
        int query = row - head * a.queries, batch = head / a.heads;
        head -= (int64_t)batch * a.heads;
        const T *left = row_of(o, batch, head, query), *right = row_of(d_o, batch, head, query);
        int whole = a.value_size / PER_CHUNK<T>;
#pragma unroll 2
        for (int c = lane; c < whole; c += LANES_PER_TOTAL) {
            floats<T> x = unpack<T>(((const chunk *)left)[c]), y = unpack<T>(((const chunk *)right)[c]);
#pragma unroll
            for (int i = 0; i < PER_CHUNK<T>; i++) delta += x.at[i] * y.at[i];
        }
#pragma unroll 1
        for (int i = whole * PER_CHUNK<T> + lane; i < a.value_size; i += LANES_PER_TOTAL)
            delta += (float)left[i] * (float)right[i];
    }
    delta = warp_reduce<plus>(delta, LANES_PER_TOTAL);
    if (row < rows && lane == 0)
        totals[row] = lse[row] == -INFINITY ? query_totals{INFINITY, 0} : query_totals{lse[row], delta};
}

template <typename T> static void launch_find_totals(const uw_job *job, const attention &a) {
    int64_t blocks = ceil_div(uw_count(&job->tensors[LSE]) * LANES_PER_TOTAL, TOTALS_THREADS);
    launch(job, find_totals<T>, {blocks ? blocks : 1, TOTALS_THREADS}, a, (query_totals *)job->scratch,
           data<float>(job, LSE), head_rows_of<const T>(&job->tensors[O]),
           head_rows_of<const T>(&job->tensors[DO]));
}

// The totals, and for a mask its table of rows with few keys and then its summary.
static inline size_t summaries_bytes(const uw_job *job) {
    attention a = attention_of(job, &job->tensors[Q]);
    return totals_bytes(job) + count_runs(few_key_table_of(a, nullptr)) * sizeof(few_key_run) +
           summary_bytes(a);
}

template <typename T> static void launch_summaries(const uw_job *job, attention &a) {
    if (a.mask.data) {
        summarise_mask<T>(job, a, (char *)job->scratch + summaries_bytes(job) - summary_bytes(a));
        uw_find_few_keys(job, a);
    }
    launch_find_totals<T>(job, a);
    uw_refine_few_keys(job, a.summary);
}

DEVICE int length_of(const sequence &s, side of) { return of == QUERIES ? s.queries : s.keys; }

template <typename T>
DEVICE T *row_in(const head_rows<T> &rows, const sequence &s, side of, int head, int row) {
    return row_of(rows, s.batch, head, (of == QUERIES ? s.first_query : s.first_key) + row);
}

static __host__ __device__ inline int heads_of(const attention &a, side of) {
    return of == QUERIES ? a.heads : a.kv_heads;
}
