// A naive thread divides, waits for its index, waits again for the table, and moves one element for all that.
// Here the same two waits move two chunks. It is the elementwise engine's copy of a span, with the input
// pointed at another row.
#include "device/bad_index.cuh"
#include "device/elementwise/engine.cuh"
#include "device/indices.cuh"
#include "embedding.h"

constexpr int DEPTH = 2;

// The wait for an index is shorter if an earlier warp has brought it to L2.
constexpr int SPANS_AHEAD = 1 << 15;

// A prefetch goes to L2 even if L1 has the line, so with a small table they would all queue for a few lines.
constexpr int SMALL_TABLE_BYTES = 1 << 20;

template <typename T>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS)
    embedding_vector(operands<T, 1, 1, DEPTH> all, index_array indices, uint64_t rows, unsigned *bad_data) {
    int64_t number = thread_in_grid() >> all.team_bits;
    span s = span_at(all, number);
    if (threadIdx.x % WARP == 0 && number + SPANS_AHEAD < all.spans)
        prefetch((const char *)indices.data +
                 span_at(all, number + SPANS_AHEAD).row * (indices.wide ? 8 : 4));
    wait_for_earlier_kernels();
    if (number >= all.spans) return;

    uint64_t row = index_at(indices, s.row); // a negative one becomes huge
    bool exists = row < rows;
    if (!exists && s.column + s.member == 0) report_bad_index(bad_data, s.row, row);
    all.in[0] = {all.in[0].data + (exists ? (int64_t)row : 0) * all.in[0].pitch, 0};

    auto copy = [&](float *out, const float *in) { *out = exists ? *in : 0; };
    if (rows * all.length * sizeof(T) > SMALL_TABLE_BYTES) prefetch_span(all, s);
    work_on_span(all, s, copy);
}

template <typename T> static void run(const uw_job *job) {
    int64_t rows = job->tensors[WEIGHT].shape[0];
    auto all = operands_of<T, 1, 1, DEPTH>(job->tensors);
    launch(job, embedding_vector<T>, grid_for(all), all, index_array_of(&job->tensors[INDICES]), rows,
           job->bad_data);
}

RUNG(embedding_vector) = {
    .name = "vector",
    .idea = "two chunks of a row for each index that a thread reads",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_DENSE},
    .launch = EACH_TABLE(run),
};
