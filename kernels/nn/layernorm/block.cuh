// A block takes a row, so its threads read neighbours. `total` adds up one number from each of them.
#pragma once

#include "norm.cuh"

constexpr int THREADS = 256;

template <auto total, typename T, bool CENTRE> __global__ void norm_by_block(norm_job<T, CENTRE> job) {
    int64_t row = blockIdx.x, length = job.rows.length;
    float origin = origin_of(job, row), sum = 0, squares = 0;
#pragma unroll 2
    for (int64_t i = threadIdx.x; CENTRE && i < length; i += THREADS)
        sum += value_at(job.rows, row, i) - origin;
    float mean = CENTRE ? total(sum) / length : 0;
#pragma unroll 2
    for (int64_t i = threadIdx.x; i < length; i += THREADS) {
        float deviation = value_at(job.rows, row, i) - origin - mean;
        squares += deviation * deviation;
    }

    row_statistics of_row = {origin, mean, rsqrtf(total(squares) / length + job.eps)};
    if (threadIdx.x == 0) save_statistics(job, row, of_row);
#pragma unroll 1
    for (int64_t i = threadIdx.x; i < length; i += THREADS) write_element(job.rows, row, i, of_row);
}

template <auto total, typename T> static void run_by_block(const uw_job *job) {
    auto norm = norm_job_of<T>(job);
    norm_by_block<total><<<norm.rows.count, THREADS, 0, job->stream>>>(norm);
}
