// One thread copies one element. An index is data, so the host cannot check it without waiting for the GPU:
// the kernel does, before it reads the table.
#include "device/bad_index.cuh"
#include "device/indices.cuh"
#include "device/rung.cuh"
#include "embedding.h"

constexpr int THREADS = 256;

template <typename T>
__global__ void embedding_naive(T *y, const T *weight, index_array indices, int64_t tokens, int64_t rows,
                                int64_t width, int64_t row_stride, int64_t column_stride,
                                unsigned *bad_data) {
    int64_t token = thread_in_grid() / width, column = thread_in_grid() % width;
    if (token >= tokens) return;
    int64_t row = index_at(indices, token);
    bool exists = row >= 0 && row < rows;
    if (!exists && column == 0) report_bad_index(bad_data, token, row);
    y[token * width + column] = exists ? weight[row * row_stride + column * column_stride] : (T)0.0f;
}

template <typename T> static void run(const uw_job *job) {
    int64_t tokens = job->tensors[Y].shape[0], width = job->tensors[Y].shape[1];
    const uw_tensor *table = &job->tensors[WEIGHT];
    embedding_naive<<<ceil_div(tokens * width, THREADS), THREADS, 0, job->stream>>>(
        data<T>(job, Y), data<T>(job, WEIGHT), index_array_of(&job->tensors[INDICES]), tokens,
        table->shape[0], width, table->strides[0], table->strides[1], job->bad_data);
}

RUNG(embedding_naive) = {
    .name = "naive",
    .idea = "one thread per element",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_STRIDED, UW_DENSE},
    .launch = EACH_TABLE(run),
};
