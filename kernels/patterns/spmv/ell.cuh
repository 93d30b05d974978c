// ELL: every row is padded to one width, and the rectangle is stored column by column.
#pragma once

#include "convert.cuh"

constexpr int PADDING = -1; // as a column. A zero value would not do, since zero times infinity is NaN

struct ell {
    int *columns;
    float *values;
    int64_t rows;
    int width;
};

static __global__ void spmv_ell(float *y, ell a, const float *x) {
    int64_t row = thread_in_grid();
    if (row >= a.rows) return;
    float sum = 0;
    for (int slot = 0; slot < a.width; slot++) {
        int64_t i = slot * a.rows + row;
        if (a.columns[i] != PADDING) sum += a.values[i] * x[a.columns[i]];
    }
    y[row] = sum;
}

static void store_product(const uw_job *job, ell a) {
    spmv_ell<<<ceil_div(a.rows, PLAIN_THREADS), PLAIN_THREADS, 0, job->stream>>>(data<float>(job, Y), a,
                                                                                 data<float>(job, X));
}

static __global__ void fill_ell(ell to, csr a) {
    int64_t i = thread_in_grid(), row = i % a.rows, slot = i / a.rows;
    if (slot >= to.width) return;
    span s = span_of(a, row);
    bool present = s.start + slot < s.end;
    to.columns[i] = present ? index_at(a.columns, s.start + slot) : PADDING;
    if (present) to.values[i] = a.values[s.start + slot];
}

// The first `width` entries of each row.
static ell ell_from(uw_workshop *w, csr a, int width) {
    int64_t places = a.rows * width;
    limit_padding(w, a, places);
    ell made = {keep<int>(w, places), keep<float>(w, places), a.rows, width};
    spread(w, places, fill_ell, made, a);
    return made;
}
