// The caller's matrix, in compressed sparse rows.
#pragma once

#include "device/indices.cuh"
#include "device/rung.cuh"
#include "spmv.h"

#define ALL_DENSE                                                                                            \
    { UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE }

struct csr {
    const float *values;
    index_array offsets, columns;
    int64_t rows, column_count, entries;
};

static inline csr csr_of(const uw_job *job) {
    const uw_tensor *t = job->tensors;
    return {data<float>(job, VALUES),
            index_array_of(&t[OFFSETS]),
            index_array_of(&t[COLUMNS]),
            t[Y].shape[0],
            t[X].shape[0],
            t[VALUES].shape[0]};
}

// Where a row's entries lie.
struct span {
    int64_t start, end;
};

DEVICE span span_of(const csr &a, int64_t row) {
    return {index_at(a.offsets, row), index_at(a.offsets, row + 1)};
}
DEVICE int length_of(const csr &a, int64_t row) {
    return index_at(a.offsets, row + 1) - index_at(a.offsets, row);
}

DEVICE bool is_sound(const csr &a, int64_t row, span s) {
    return (row == 0 ? s.start == 0 : s.start >= 0) && s.start <= s.end &&
           (row == a.rows - 1 ? s.end == a.entries : s.end <= a.entries);
}

DEVICE bool has_column(const csr &a, int64_t column) { return (uint64_t)column < (uint64_t)a.column_count; }
