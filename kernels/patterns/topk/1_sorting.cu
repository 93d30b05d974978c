// The first k of a sorted row. This does the work of a whole sort, and needs its memory, but it takes any k.
// The sort is the library's own, run as a job inside this one.
#include "topk.cuh"

#include "kernels/patterns/sort/within.cuh"

constexpr int THREADS = 256;

template <typename K> __global__ void keep_first(selection<K> s, const int64_t *sorted_positions) {
    int64_t row = thread_in_grid() / s.k, rank = thread_in_grid() % s.k;
    if (row < s.rows.count) copy_winner(s, row, rank, sorted_positions[row * s.rows.length + rank]);
}

static size_t scratch_bytes(const uw_job *job) {
    return bytes_to_sort_within(job, job->tensors[X], job->options[LARGEST]);
}

template <typename K> static void run(const uw_job *job) {
    sorted_rows sorted = sort_within(job, job->tensors[X], job->options[LARGEST]);
    keep_first<<<ceil_div(uw_count(&job->tensors[Y]), THREADS), THREADS, 0, job->stream>>>(
        selection_of<K>(job), sorted.positions);
}

RUNG(topk_sorting) = {
    .name = "sorting",
    .idea = "sort each row, and keep the first k",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_KEY(run),
};
