// Coordinates (COO): a row, a column and a value for each entry.
#pragma once

#include "convert.cuh"

struct coo {
    int *rows, *columns;
    float *values;
    int entries;
};

static __global__ void spmv_coo(float *y, coo a, const float *x) {
    int64_t i = thread_in_grid();
    if (i < a.entries) atomicAdd(&y[a.rows[i]], a.values[i] * x[a.columns[i]]);
}

static void add_product(const uw_job *job, coo a) {
    if (a.entries == 0) return;
    spmv_coo<<<ceil_div(a.entries, PLAIN_THREADS), PLAIN_THREADS, 0, job->stream>>>(data<float>(job, Y), a,
                                                                                    data<float>(job, X));
}

static __global__ void count_surplus(int *lengths, csr a, int skipped) {
    int64_t row = thread_in_grid();
    if (row < a.rows) lengths[row] = max(length_of(a, row) - skipped, 0);
}

static __global__ void fill_coo(coo to, const int *starts, csr a, int skipped) {
    int64_t i = thread_in_grid();
    if (i >= to.entries) return;
    int row = owner_of({starts}, a.rows, i);
    int64_t entry = index_at(a.offsets, row) + skipped + i - starts[row];
    to.rows[i] = row;
    to.columns[i] = index_at(a.columns, entry);
    to.values[i] = a.values[entry];
}

// All but the first `skipped` entries of each row.
static coo coo_from(uw_workshop *w, csr a, int skipped) {
    int *starts = borrow<int>(w, a.rows + 1);
    spread(w, a.rows, count_surplus, starts, a, skipped);
    int entries = uw_starts_from_lengths(w, starts, a.rows);
    coo made = {keep<int>(w, entries), keep<int>(w, entries), keep<float>(w, entries), entries};
    spread(w, entries, fill_coo, made, starts, a, skipped);
    return made;
}
