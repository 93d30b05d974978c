// From a job to the problem that the kernels take.
#pragma once

#include "device/gemm/problem.cuh"
#include "device/rung.cuh"
#include "gemm.h"

// `layout` is what the rung asked for. It settles the matter for an input that is contiguous both ways.
static inline bool runs_along_k(const uw_job *job, int input, unsigned layout) {
    unsigned k_contiguous = input == A ? UW_ROWS : UW_COLUMNS, aligned = layout & UW_ALIGNED;
    if ((layout & ~UW_ALIGNED) != UW_MATRIX) return (layout & ~UW_ALIGNED) == k_contiguous;
    uw_tensor k_by_outer = input == A ? uw_transposed(job->tensors[A]) : job->tensors[B];
    return uw_has_layout(&k_by_outer, UW_COLUMNS | aligned);
}

// An input with its contiguous axis last.
static inline uw_tensor as_rows(const uw_job *job, int input, bool along_k) {
    return along_k == (input == A) ? job->tensors[input] : uw_transposed(job->tensors[input]);
}

// The first matrix of a batch.
static inline uw_tensor first_member(const uw_tensor &t) {
    if (t.rank <= 2) return t;
    return {t.data, t.dtype, 2, {t.shape[2], t.shape[3]}, {t.strides[2], t.strides[3]}};
}

template <typename T> static operand<T> operand_of(const uw_job *job, int input, unsigned layout) {
    bool along_k = runs_along_k(job, input, layout);
    uw_tensor rows = first_member(as_rows(job, input, along_k));
    return {data<T>(job, input), rows.shape[!along_k], uw_rows_of(&rows).pitch, along_k};
}

template <typename T> static matrix<T> matrix_of(const uw_job *job, int tensor) {
    uw_tensor first = first_member(job->tensors[tensor]);
    return {data<T>(job, tensor), first.strides[0], first.strides[1]};
}

static inline bool is_batch(const uw_job *job) { return job->tensors[D].rank > 2; }

static inline batch_axes batch_of(const uw_job *job) {
    if (!is_batch(job)) return {};
    const uw_tensor *t = job->tensors;
    batch_axes batch = {t[D].shape[0] * t[D].shape[1], t[D].shape[1]};
    for (int i = 0; i < BATCH_AXES; i++) {
        auto stride = [&](int of) { return t[of].data && t[of].shape[i] > 1 ? t[of].strides[i] : 0; };
        batch.d[i] = stride(D);
        batch.c[i] = stride(C);
        batch.a[i] = stride(A);
        batch.b[i] = stride(B);
    }
    return batch;
}

template <typename T> static gemm<T> gemm_of(const uw_job *job) {
    const unsigned *layouts = job->rung->layouts;
    uw_tensor d = first_member(job->tensors[D]);
    return {matrix_of<T>(job, D),
            matrix_of<T>(job, C),
            operand_of<T>(job, A, layouts[A]),
            operand_of<T>(job, B, layouts[B]),
            d.shape[0],
            d.shape[1],
            first_member(job->tensors[A]).shape[1],
            (float)job->options[ALPHA],
            (float)job->options[BETA],
            (uw_fused_activation)job->options[ACTIVATION],
            batch_of(job)};
}

// The objection of the rungs that only teach.
static inline const char *is_not_plain(const uw_job *job) {
    if (is_batch(job)) return "it takes one product at a time";
    return job->options[ACTIVATION] != 0 ? "it fuses no activation" : nullptr;
}

// The instance of a kernel template for the way that this problem's operands run.
#define FOR_DIRECTIONS(g, kernel, ...)                                                                       \
    (g.a.along_k ? (g.b.along_k ? kernel<true, true, __VA_ARGS__> : kernel<true, false, __VA_ARGS__>)        \
                 : (g.b.along_k ? kernel<false, true, __VA_ARGS__> : kernel<false, false, __VA_ARGS__>))

constexpr unsigned ALIGNED_MATRIX = UW_MATRIX | UW_ALIGNED;

// An element of an operand, or zero outside it.
template <typename T> DEVICE T element_of(const operand<T> &of, int64_t outer, int64_t k, int64_t depth) {
    if (outer >= of.outer || k >= depth) return T(0.0f);
    return of.data[of.along_k ? outer * of.pitch + k : k * of.pitch + outer];
}

// The block copies an operand's tile to tile[k][outer]. Neighbouring threads read neighbours in global
// memory, whichever way the operand runs, and the corner is turned in shared memory.
template <int OUTER, int THREADS, int DEPTH, int PITCH, typename T>
DEVICE void load_tile(float (&tile)[DEPTH][PITCH], const operand<T> &of, int64_t outer, int64_t k,
                      int64_t depth) {
#pragma unroll
    for (unsigned round = 0, i = threadIdx.x; round < OUTER * DEPTH / THREADS; round++, i += THREADS) {
        unsigned across = of.along_k ? i / DEPTH : i % OUTER, down = of.along_k ? i % DEPTH : i / OUTER;
        tile[down][across] = element_of(of, outer + across, k + down, depth);
    }
}

// A thread's outputs lie in consecutive rows, and in columns `spacing` apart.
template <typename T, int TM, int TN>
DEVICE void write_outputs(const gemm<T> &g, origin first, int spacing, float (&sums)[TM][TN]) {
#pragma unroll
    for (int i = 0; i < TM * TN; i++)
        write_output(g, first.row + i / TN, first.column + i % TN * spacing, sums[i / TN][i % TN]);
}
