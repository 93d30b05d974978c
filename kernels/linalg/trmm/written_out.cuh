// A structured product as a plain one: each operand that has a triangle is written out in full, and gemm's
// choice of rung runs as a job inside this one.
#pragma once

#include "kernels/linalg/gemm/gemm.cuh"

extern "C" {
#include "core/op.h"
extern const uw_op_definition uw_gemm_op;
}

DEVICE bool is_in(uw_matrix_part part, int64_t row, int64_t column) {
    return part == UW_FULL || (part == UW_LOWER ? column <= row : column >= row);
}

constexpr int SQUARE = 32, SQUARE_WARPS = 4;

// A block writes a square. Outside the part it writes zeros, or if `mirrors` what it read across the
// diagonal.
template <typename Bits>
static __global__ void write_out(matrix<Bits> to, matrix<Bits> from, int64_t rows, int64_t columns,
                                 uw_matrix_part part, bool mirrors) {
    __shared__ Bits square[SQUARE][SQUARE + 1];
    unsigned across = ceil_div(columns, SQUARE), j = threadIdx.x;
    origin first = {(int64_t)(blockIdx.x / across) * SQUARE, (int64_t)(blockIdx.x % across) * SQUARE};
    origin source =
        mirrors && !is_in(part, first.row, first.column) ? origin{first.column, first.row} : first;
    wait_for_earlier_kernels();
#pragma unroll
    for (unsigned turn = 0, i = threadIdx.y; turn < SQUARE / SQUARE_WARPS; turn++, i += SQUARE_WARPS) {
        int64_t row = source.row + i, column = source.column + j;
        square[i][j] = row < rows && column < columns && is_in(part, row, column) ? at(from, row, column) : 0;
    }
    __syncthreads();
    for (unsigned i = threadIdx.y; i < SQUARE; i += SQUARE_WARPS) {
        int64_t row = first.row + i, column = first.column + j;
        if (row < rows && column < columns)
            at(to, row, column) = mirrors && !is_in(part, row, column) ? square[j][i] : square[i][j];
    }
}

struct structure {
    uw_matrix_part a, b;
    bool mirrors;
};

static inline uw_matrix_part part_of(structure s, int input) { return input == A ? s.a : s.b; }

// With gemm's options in place of ours.
static inline uw_job as_gemm(const uw_job *job) {
    uw_job product = *job;
    product.tensors[C] = {};
    for (int i = 0; i < UW_MAX_OPTIONS; i++) product.options[i] = i == ALPHA;
    return product;
}

// Before sm_80, gemm's 16-bit rungs want both operands along K, which takes a copy of a full one too.
static inline bool is_picky(const uw_job *job) { return job->gpu.arch < 80 && job->dtype != UW_F32; }
static inline bool is_copied(const uw_job *job, structure s, int input) {
    return part_of(s, input) != UW_FULL || is_picky(job);
}

// The job on full copies, which start the scratch. `*bytes` is their size.
static inline uw_job on_copies(const uw_job *job, structure s, char *scratch, size_t *bytes) {
    uw_job product = as_gemm(job);
    size_t size = uw_dtype_size(job->dtype);
    *bytes = 0;
    for (int t = A; t <= B; t++) {
        if (!is_copied(job, s, t)) continue;
        bool by_columns = t == B && is_picky(job);
        int64_t lines = job->tensors[t].shape[by_columns], length = job->tensors[t].shape[!by_columns];
        size_t pitch = ceil_div(length * size, UW_BOX_BYTES) * UW_BOX_BYTES;
        uw_tensor copy = {scratch + *bytes, job->dtype, 2, {lines, length}, {int64_t(pitch / size), 1}};
        product.tensors[t] = by_columns ? uw_transposed(copy) : copy;
        *bytes += lines * pitch;
    }
    product.scratch = scratch + *bytes;
    product.rung = uw_gemm_op.choose(&product);
    return product;
}

static inline size_t bytes_for_copies(const uw_job *job, structure s) {
    size_t bytes;
    uw_job product = on_copies(job, s, nullptr, &bytes);
    return bytes + (product.rung->scratch_bytes ? product.rung->scratch_bytes(&product) : 0);
}

template <typename Bits> static void multiply_copies(const uw_job *job, structure s) {
    size_t bytes;
    uw_job product = on_copies(job, s, (char *)job->scratch, &bytes);
    for (int t = A; t <= B; t++) {
        int64_t rows = job->tensors[t].shape[0], columns = job->tensors[t].shape[1];
        if (!is_copied(job, s, t) || rows * columns == 0) continue;
        launch(job, write_out<Bits>,
               {ceil_div(rows, SQUARE) * ceil_div(columns, SQUARE), {SQUARE, SQUARE_WARPS}},
               matrix_of<Bits>(&product, t), matrix_of<Bits>(job, t), rows, columns, part_of(s, t),
               s.mirrors);
    }
    product.rung->launch[job->dtype](&product);
}

#define EACH_FLOAT_AS_BITS(run)                                                                              \
    { nullptr, run<uint32_t>, run<uint16_t>, run<uint16_t> }
