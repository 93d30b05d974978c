// The last step of a reduced loss whose terms were written out: their sum, and how many of them count.
#pragma once

#include "device/elementwise/total.cuh"
#include "settings.cuh"

constexpr int TALLY_THREADS = 1024, TALLY_TILE = 8 * TALLY_THREADS, MOST_TALLY_BLOCKS = 256;

// The start of the job's scratch. An f32 for each loss follows it.
struct tally_space {
    float2 partials[MOST_TALLY_BLOCKS];
    float per_loss;
};

static inline size_t tally_bytes(int64_t losses) { return sizeof(tally_space) + losses * sizeof(float); }
static inline float *losses_in_scratch(const uw_job *job) {
    return (float *)((tally_space *)job->scratch + 1);
}

// Only the GPU knows how many rows such a mean leaves out.
static inline bool mean_depends_on_labels(const uw_job *job) {
    return (int)job->options[KIND] == UW_LOSS_CROSS_ENTROPY && (int)job->options[REDUCTION] == UW_LOSS_MEAN;
}

// Where a kernel leaves each loss: in y, or in f32 for the tally. With neither, nowhere.
template <typename T> struct loss_list {
    T *y;
    float *to_tally;
};

template <typename T> static loss_list<T> loss_list_for(const uw_job *job, T *y) {
    return y && is_reduced(job) ? loss_list<T>{nullptr, losses_in_scratch(job)} : loss_list<T>{y, nullptr};
}

template <typename T> DEVICE void save_loss(loss_list<T> list, int64_t number, float loss) {
    if (list.y) list.y[number] = loss;
    if (list.to_tally) list.to_tally[number] = loss;
}

DEVICE float2 plus_pairs(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }

template <typename T>
__global__ void __launch_bounds__(TALLY_THREADS)
    tally_losses(T *y, int64_t count, settings s, bool count_labels, tally_space *space, unsigned *counter) {
    const float *losses = (const float *)(space + 1);
    float sum = 0, counted = 0;
    wait_for_earlier_kernels();
    for (int64_t first = (int64_t)blockIdx.x * TALLY_TILE; first < count; first += gridDim.x * TALLY_TILE) {
        // A place past the end reads the last one again, so that no load waits behind a branch.
        int last = min(count - first, (int64_t)TALLY_TILE) - 1, me = threadIdx.x;
        if (y)
            for (int i = 0; i < TALLY_TILE; i += TALLY_THREADS) {
                float loss = losses[first + min(me + i, last)];
                sum += me + i <= last ? loss : 0;
            }
        if (count_labels)
            for (int i = 0; i < TALLY_TILE; i += TALLY_THREADS)
                counted += (index_at(s.labels, first + min(me + i, last)) != s.ignored) & (me + i <= last);
    }
    float2 total = {sum, counted};
    if (!total_over_grid<plus_pairs>(total, space->partials, counter)) return;
    space->per_loss = count_labels ? 1 / total.y : s.per_loss;
    if (y) *y = total.x * space->per_loss;
}

// Without y it only works out `per_loss`.
template <typename T> static void tally(const uw_job *job, T *y, int64_t count, const settings &s) {
    int64_t blocks = min(ceil_div(count, TALLY_TILE), (int64_t)MOST_TALLY_BLOCKS);
    launch(job, tally_losses<T>, {max(blocks, (int64_t)1), TALLY_THREADS}, y, count, s,
           mean_depends_on_labels(job), (tally_space *)job->scratch, job->counters);
}
