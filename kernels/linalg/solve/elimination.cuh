// Gaussian elimination as it is done by hand, by one block on a copy of [a | b] in global memory.
#pragma once

#include "systems.cuh"

constexpr int THREADS = 128;

struct candidate {
    float size;
    int row;
};

DEVICE candidate better(candidate a, candidate b) {
    return a.size > b.size || (a.size == b.size && a.row < b.row) ? a : b;
}

template <task WHAT> __global__ void eliminate_plainly(systems s, float *copies) {
    int64_t matrix = blockIdx.x, n = s.n, width = n + s.k;
    int me = threadIdx.x, info = 0;
    auto at = [&](int64_t row, int64_t column) -> float & {
        return copies[(matrix * n + row) * width + column];
    };
    for (int64_t e = me; e < n * width; e += THREADS) {
        int64_t i = e / width, j = e % width, row = matrix * n + i;
        at(i, j) = j < n ? s.a[row * n + j] : WHAT == SOLVE ? s.b[row * s.k + j - n] : i == j - n;
    }

    for (int step = 0; step < n; step++) {
        __syncthreads();
        candidate pivot = {-1, step};
        for (int i = step + me; i < n; i += THREADS) pivot = better({fabsf(at(i, step)), i}, pivot);
        pivot = block_reduce<better>(pivot);
        if (pivot.size == 0 && !info) info = step + 1;

        for (int64_t j = step + me; j < width; j += THREADS) {
            float displaced = at(step, j);
            at(step, j) = at(pivot.row, j);
            at(pivot.row, j) = displaced;
        }
        __syncthreads();

        // A warp takes a row. The column of the pivot is only read, and never needed again.
        for (int i = step + 1 + me / WARP; i < n; i += THREADS / WARP) {
            float multiplier = at(i, step) / at(step, step);
            for (int64_t j = step + 1 + me % WARP; j < width; j += WARP) at(i, j) -= multiplier * at(step, j);
        }
    }
    __syncthreads();

    // Back substitution: a thread takes a right-hand side.
    for (int64_t column = n + me; column < width; column += THREADS)
        for (int64_t i = n - 1; i >= 0; i--) {
            float rest = at(i, column);
            for (int64_t j = i + 1; j < n; j++) rest -= at(i, j) * at(j, column);
            at(i, column) = rest / at(i, i);
            s.x[(matrix * n + i) * s.k + column - n] = info ? NAN : at(i, column);
        }
    if (s.info && me == 0) s.info[matrix] = info;
}

static inline const char *unless_one_block_will_do(const uw_job *job) {
    return job->tensors[A].shape[1] > 512 ? "past 512 rows, one block would take seconds" : nullptr;
}

static inline size_t bytes_of_copies(const uw_job *job) {
    return (uw_count(&job->tensors[A]) + uw_count(&job->tensors[X])) * sizeof(float);
}

template <task WHAT> static void run_plainly(const uw_job *job) {
    systems s = systems_of(job, WHAT);
    eliminate_plainly<WHAT><<<s.count, THREADS, 0, job->stream>>>(s, (float *)job->scratch);
}
