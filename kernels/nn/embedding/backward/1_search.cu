// A thread owns one column of one row of the table, and adds the tokens that name its row, in their order. So
// every warp searches all the indices, one in each lane at a time. That suits only a few tokens, but it takes
// one launch.
#include "device/bad_index.cuh"
#include "device/columns.cuh"
#include "device/indices.cuh"
#include "embedding_backward.h"

constexpr int THREADS = 256, MOST_TOKENS = 256;

template <typename T> struct searching {
    T *dweight;
    const T *dy;
    int64_t dweight_pitch, dy_pitch, rows, columns, padding;
    int tokens;
    index_array indices;
    divisor warps_per_row;
    unsigned *bad_data;
};

// A column is WIDTH elements: a chunk, or one where the rows are not aligned.
template <typename T, int WIDTH>
__global__ void __launch_bounds__(THREADS) embedding_backward_search(const __grid_constant__ searching<T> s) {
    int lane = threadIdx.x % WARP;
    uint64_t warp = thread_in_grid() / WARP;
    int64_t column = divide(warp, s.warps_per_row) * WARP + lane, row = warp;
    wait_for_earlier_kernels();
    if (row >= s.rows) return;
    floats<T> sums = {};
    for (int first = 0; first < s.tokens; first += WARP) {
        bool has_token = first + lane < s.tokens;
        int64_t named = has_token ? index_at(s.indices, first + lane) : 0;
        if (thread_in_grid() < WARP && (named < 0 || named >= s.rows))
            report_bad_index(s.bad_data, first + lane, named);
        unsigned found = __ballot_sync(ALL_LANES, has_token && named == row && row != s.padding);
        for (; found && column < s.columns; found &= found - 1) {
            const T *from = s.dy + (first + __ffs(found) - 1) * s.dy_pitch + column * WIDTH;
            floats<T> term = unpack<T>(load_step<T, WIDTH>(from));
#pragma unroll
            for (int i = 0; i < WIDTH; i++) sums.at[i] += term.at[i];
        }
    }
    if (column < s.columns) store_step<T, WIDTH>(s.dweight + row * s.dweight_pitch + column * WIDTH, sums);
}

template <typename T> static void run(const uw_job *job) {
    const uw_tensor *dweight = &job->tensors[DWEIGHT], *dy = &job->tensors[DY];
    bool in_chunks = moves_in_runs(dweight, PER_CHUNK<T>) && moves_in_runs(dy, PER_CHUNK<T>);
    int64_t columns = dweight->shape[1] / (in_chunks ? PER_CHUNK<T> : 1);
    searching<T> s = {data<T>(job, DWEIGHT),
                      data<T>(job, DY),
                      dweight->strides[0],
                      dy->strides[0],
                      dweight->shape[0],
                      columns,
                      (int64_t)job->options[PADDING_IDX],
                      (int)dy->shape[0],
                      index_array_of(&job->tensors[INDICES]),
                      divisor_of(ceil_div(columns, WARP)),
                      job->bad_data};
    launch(job, in_chunks ? embedding_backward_search<T, PER_CHUNK<T>> : embedding_backward_search<T, 1>,
           {ceil_div(s.rows * s.warps_per_row.value, THREADS / WARP), THREADS}, s);
}

static const char *objection(const uw_job *job) {
    return job->tensors[DY].shape[0] > MOST_TOKENS ? "there are more than 256 tokens" : nullptr;
}

RUNG(embedding_backward_search) = {
    .name = "search",
    .idea = "each row of the table searches all tokens for its own",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_DENSE},
    .objection = objection,
    .launch = EACH_FLOAT(run),
};
