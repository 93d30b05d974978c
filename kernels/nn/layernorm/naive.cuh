// One thread takes a row, and reads it three times: for the mean, for the variance, and to write. The lanes
// of a warp are a whole row apart, so no access coalesces. RMSNorm skips the first pass.
#pragma once

#include "norm.cuh"

constexpr int THREADS = 64;

template <typename T, bool CENTRE> __global__ void norm_naive(norm_job<T, CENTRE> job) {
    int64_t row = thread_in_grid(), length = job.rows.length;
    if (row >= job.rows.count) return;

    float origin = origin_of(job, row);
    double sum = 0, squares = 0; // one f32 running over a long row would lose its small terms
#pragma unroll 1
    for (int64_t i = 0; CENTRE && i < length; i++) sum += value_at(job.rows, row, i) - origin;
    float mean = CENTRE ? (float)sum / length : 0;
#pragma unroll 1
    for (int64_t i = 0; i < length; i++) {
        float deviation = value_at(job.rows, row, i) - origin - mean;
        squares += deviation * deviation;
    }

    row_statistics of_row = {origin, mean, rsqrtf((float)squares / length + job.eps)};
    save_statistics(job, row, of_row);
#pragma unroll 1
    for (int64_t i = 0; i < length; i++) write_element(job.rows, row, i, of_row);
}

template <typename T> static void run(const uw_job *job) {
    auto norm = norm_job_of<T>(job);
    norm_naive<<<ceil_div(norm.rows.count, THREADS), THREADS, 0, job->stream>>>(norm);
}
