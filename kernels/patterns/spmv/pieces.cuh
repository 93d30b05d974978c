// A long row is dealt out to several pieces, like cards. The first piece's sum goes to y, and the extra ones
// to the workspace, for a second kernel to add.
#pragma once

#include "convert.cuh"
#include "device/reduce.cuh"
#include "device/scan.cuh"

// A row is joined by a block, a warp or a thread: the smallest team that needs only one batch of loads.
enum { BY_BLOCK, BY_WARP, BY_THREAD, TEAMS };
constexpr int JOINING_THREADS = 256, BATCH = 16;

static __host__ __device__ int size_of_team(int team) {
    return team == BY_BLOCK ? JOINING_THREADS : team == BY_WARP ? WARP : 1;
}

struct split_row {
    int row, first_extra, extras;
};

struct split_rows {
    split_row *lists[TEAMS];
    int counts[TEAMS];
};

static __host__ __device__ int blocks_of_team(const split_rows &splits, int team) {
    return ceil_div(splits.counts[team], JOINING_THREADS / size_of_team(team));
}

DEVICE void join_row(float *y, const float *extras, const split_row *list, int count, unsigned block,
                     int threads) {
    int64_t i = ((int64_t)block * JOINING_THREADS + threadIdx.x) / threads;
    split_row split = i < count ? list[i] : split_row{};
    wait_for_earlier_kernels();
    int me = threadIdx.x % threads;
    bool stores = me == 0 && i < count;
    float sum = stores ? y[split.row] : 0;
    for (int first = me; first < split.extras; first += BATCH * threads) {
        float terms[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            terms[k] =
                first + k * threads < split.extras ? extras[split.first_extra + first + k * threads] : 0;
#pragma unroll
        for (float term : terms) sum += term;
    }
    sum = group_reduce<plus<float>>(sum, threads);
    if (stores) y[split.row] = sum;
}

static __global__ void join_pieces(float *y, const float *extras, split_rows splits) {
    int block = blockIdx.x;
#pragma unroll
    for (int team = 0; team < TEAMS; team++) {
        if (block < blocks_of_team(splits, team))
            return join_row(y, extras, splits.lists[team], splits.counts[team], block, size_of_team(team));
        block -= blocks_of_team(splits, team);
    }
}

static void add_extras(const uw_job *job, const float *extras, const split_rows &splits) {
    int64_t blocks = 0;
    for (int team = 0; team < TEAMS; team++) blocks += blocks_of_team(splits, team);
    if (blocks > 0) launch(job, join_pieces, {blocks, JOINING_THREADS}, data<float>(job, Y), extras, splits);
}

static __global__ void count_extras(int *extras, csr a, int piece) {
    int64_t row = thread_in_grid();
    if (row < a.rows) extras[row] = max(length_of(a, row) - 1, 0) / piece;
}

// Only counts, until the lists have their memory. The order of a list changes no result.
static __global__ void enlist(split_rows *to, const int *extra_starts, int rows) {
    int64_t row = thread_in_grid();
    int extras = row < rows ? extra_starts[row + 1] - extra_starts[row] : 0;
    if (extras == 0) return;
    int team = extras <= BATCH ? BY_THREAD : extras <= BATCH * WARP ? BY_WARP : BY_BLOCK;
#pragma unroll
    for (int each = 0; each < TEAMS; each++) { // so that a warp's rows make one addition, and stay together
        if (team != each) continue;
        int place = atomicAdd(&to->counts[each], 1);
        if (to->lists[each]) to->lists[each][place] = {(int)row, extra_starts[row], extras};
    }
}

static split_rows list_split_rows(uw_workshop *w, const int *extra_starts, int rows) {
    split_rows *on_gpu = borrow<split_rows>(w, 1), empty = {};
    spread(w, rows, enlist, on_gpu, extra_starts, rows);
    split_rows counted = fetch(w, on_gpu);
    for (int team = 0; team < TEAMS; team++) empty.lists[team] = keep<split_row>(w, counted.counts[team]);
    uw_workshop_copy(w, on_gpu, &empty, sizeof empty);
    spread(w, rows, enlist, on_gpu, extra_starts, rows);
    return fetch(w, on_gpu);
}
