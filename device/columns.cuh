// Work along an axis that is not the contiguous one, in a [before, after, axis] tensor whose `after` is.
// Threads lie side by side along `after`, so that they coalesce, and the block's height shares out the axis.
#pragma once

#include "device/chunk.cuh"
#include "device/reduce.cuh"
#include "device/strided.cuh"

// A thread owns a strand: WIDTH neighbouring columns, which are one element or one chunk.
template <typename T, int WIDTH> DEVICE chunk load_step(const T *from) {
    if constexpr (WIDTH > 1) return *(const chunk *)from;
    chunk_of<T> first = {};
    first.at[0] = *from;
    return first.whole;
}

template <typename T, int WIDTH> DEVICE void store_step(T *to, floats<T> values) {
    if constexpr (WIDTH > 1)
        store_chunk(to, pack<T>(values));
    else
        *to = values.at[0];
}

struct strands {
    int64_t count, length;
    divisor per_batch;
    dim3 threads;
    int64_t blocks;
};

static inline bool has_chunk_strands(const uw_tensor *tensor) {
    uw_tensor rows = uw_transposed(*tensor);
    return moves_in_runs(&rows, UW_CHUNK_BYTES / uw_dtype_size(tensor->dtype));
}

// A block is a warp wide. It is narrower if the rows are, or to make `enough` blocks, but keeps whole
// sectors. It is wider if the axis cannot give each thread `depth` steps.
static inline strands strands_of(const uw_tensor *tensor, int width, int threads, int depth, int enough = 1) {
    int64_t per_batch = tensor->shape[1] / width, count = tensor->shape[0] * per_batch,
            length = tensor->shape[2];
    int64_t per_sector = 32 / (width * uw_dtype_size(tensor->dtype));
    int across = power_of_two_for(min(per_batch, max(count / enough, per_sector)), WARP);
    unsigned height = power_of_two_for(length / depth, threads / across);
    return {
        count, length, divisor_of(per_batch), {threads / height, height}, ceil_div(count, threads / height)};
}

struct strand_strides {
    int64_t batch, step;
};

static inline strand_strides strand_strides_of(const uw_tensor *tensor) {
    return {tensor->strides[0], tensor->strides[2]};
}

template <int WIDTH>
DEVICE int64_t start_of_strand(const strands &all, strand_strides strides, uint64_t strand) {
    int64_t column = divide(strand, all.per_batch) * WIDTH;
    return strand * strides.batch + column;
}
