// The rungs before need contiguous tensors, so a broadcast bias would first be copied out to full size. This
// one turns a thread's number into an offset in each tensor. It still moves chunks wherever the innermost
// axis allows, and otherwise for the tensors that are dense.
#include "add.cuh"
#include "device/ptx/load_if.cuh"
#include "device/strided.cuh"

constexpr int THREADS = 256, PER_THREAD = 4;

// A tensor that is broadcast along the innermost axis gives the whole chunk one value.
template <typename T> DEVICE chunk load_or_repeat(const T *from, bool repeats) {
    return repeats ? pack<T>(all_equal_to<T>(*from)) : *(const chunk *)from;
}

template <typename T>
__global__ void add_strided_chunks(T *y, const T *a, const T *b, float alpha,
                                   const __grid_constant__ walk<3> path) {
    offsets<3> offset = locate(path, thread_in_grid());
    wait_for_earlier_kernels();
    if (thread_in_grid() >= path.count) return;
    chunk of_a = load_or_repeat(a + offset.in[A], path.strides[0][A] == 0);
    chunk of_b = load_or_repeat(b + offset.in[B], path.strides[0][B] == 0);
    *(chunk *)(y + offset.in[Y]) = add_chunks<T>(of_a, of_b, alpha);
}

// All of a thread's loads come before its first store, so that they are in flight together.
template <typename T>
__global__ void add_strided_elements(T *y, const T *a, const T *b, float alpha,
                                     const __grid_constant__ walk<3> path) {
    int64_t first = (int64_t)blockIdx.x * THREADS * PER_THREAD + threadIdx.x, targets[PER_THREAD];
    T of_a[PER_THREAD], of_b[PER_THREAD];
    wait_for_earlier_kernels();
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        if (first + i * THREADS >= path.count) break;
        offsets<3> offset = locate(path, first + i * THREADS);
        targets[i] = offset.in[Y];
        of_a[i] = a[offset.in[A]];
        of_b[i] = b[offset.in[B]];
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++)
        if (first + i * THREADS < path.count) y[targets[i]] = (float)of_a[i] + alpha * (float)of_b[i];
}

// A chunk of y may run on from the end of one row into the next. An input that does not lie like y comes
// element by element, from the `left` that remain of this row and then from the next.
template <typename T>
DEVICE chunk gather(const T *here, const T *next_row, int64_t step, int left, int count) {
    chunk_of<T> values;
    next_row -= left * step;
#pragma unroll
    for (int i = 0; i < PER_CHUNK<T>; i++)
        values.at[i] = load_if(i < count, (i < left ? here : next_row) + i * step);
    return values.whole;
}

template <typename T>
__global__ void add_strided_gathering(T *y, const T *a, const T *b, float alpha,
                                      const __grid_constant__ walk<3> path, bool a_is_dense,
                                      bool b_is_dense) {
    int64_t first = thread_in_grid() * PER_CHUNK<T>;
    uint64_t row = first;
    int left = min(path.lengths[0].value - divide(row, path.lengths[0]), (uint64_t)PER_CHUNK<T>);
    int count = min(path.count - first, (int64_t)PER_CHUNK<T>);
    offsets<3> here = locate(path, first), next = locate(path, first + left);
    wait_for_earlier_kernels();
    if (first >= path.count) return;
    auto load = [&](const T *from, int t, bool is_dense) {
        return is_dense ? load_within(from, first, path.count)
                        : gather(from + here.in[t], from + next.in[t], path.strides[0][t], left, count);
    };
    store_within(y, first, path.count, add_chunks<T>(load(a, A, a_is_dense), load(b, B, b_is_dense), alpha));
}

template <typename T> static void run(const uw_job *job) {
    bool chunks = moves_in_runs(&job->tensors[Y], PER_CHUNK<T>);
    for (int t = A; t <= B; t++) {
        const uw_tensor *input = &job->tensors[t];
        chunks &= input->strides[input->rank - 1] == 0 || moves_in_runs(input, PER_CHUNK<T>);
    }
    walk<3> path = walk_over<3>(job->tensors, chunks ? PER_CHUNK<T> : 1);
    auto is_dense = [&](int t) { return uw_has_layout(&job->tensors[t], UW_DENSE | UW_ALIGNED); };
    if (!chunks && is_dense(Y) && path.lengths[0].value >= PER_CHUNK<T>)
        return launch(job, add_strided_gathering<T>, {ceil_div(path.count, THREADS * PER_CHUNK<T>), THREADS},
                      data<T>(job, Y), data<T>(job, A), data<T>(job, B), job->options[ALPHA], path,
                      is_dense(A), is_dense(B));
    launch(job, chunks ? add_strided_chunks<T> : add_strided_elements<T>,
           {ceil_div(path.count, chunks ? THREADS : THREADS * PER_THREAD), THREADS}, data<T>(job, Y),
           data<T>(job, A), data<T>(job, B), job->options[ALPHA], path);
}

RUNG(add_strided) = {
    .name = "strided",
    .idea = "offsets from strides: broadcasts and views without a copy",
    .architectures = UW_ANY_GPU,
    .launch = EACH_FLOAT(run),
};
