// The hybrid brought the atomics back. Jagged diagonal storage (JDS) sorts the rows by length instead,
// longest first. The rows that have a given slot are then the first few, so ELL's columns can be cut to size,
// with no padding. A thread owns a row, and its neighbours' rows are about as long.
#include "convert.cuh"

struct jds {
    int *rows, *lengths; // in sorted order
    int *starts;         // of each slot's entries
    int *columns;
    float *values;
    int row_count, width;
};

__global__ void spmv_jds(float *y, jds a, const float *x) {
    int64_t rank = thread_in_grid();
    if (rank >= a.row_count) return;
    float sum = 0;
    for (int slot = 0, length = a.lengths[rank]; slot < length; slot++) {
        int i = a.starts[slot] + rank;
        sum += a.values[i] * x[a.columns[i]];
    }
    y[a.rows[rank]] = sum;
}

__global__ void key_by_length(uint64_t *keys, int *rows, csr a) {
    int64_t row = thread_in_grid();
    if (row >= a.rows) return;
    keys[row] = INT32_MAX - length_of(a, row);
    rows[row] = row;
}

// A row is the last to have the slots that the next row lacks.
__global__ void count_rows_of_slots(jds to, const uint64_t *keys, const int *rows) {
    int64_t rank = thread_in_grid();
    if (rank >= to.row_count) return;
    int length = INT32_MAX - keys[rank], next = rank + 1 < to.row_count ? INT32_MAX - keys[rank + 1] : 0;
    to.rows[rank] = rows[rank];
    to.lengths[rank] = length;
    for (int slot = next; slot < length; slot++) to.starts[slot] = rank + 1;
}

__global__ void fill_jds(jds to, csr a) {
    int64_t i = thread_in_grid();
    if (i >= a.entries) return;
    int slot = owner_of({to.starts}, to.width, i);
    int64_t entry = index_at(a.offsets, to.rows[i - to.starts[slot]]) + slot;
    to.columns[i] = index_at(a.columns, entry);
    to.values[i] = a.values[entry];
}

static jds convert(uw_workshop *w, csr a) {
    uint64_t *keys = borrow<uint64_t>(w, a.rows);
    void *rows = borrow<int>(w, a.rows);
    spread(w, a.rows, key_by_length, keys, (int *)rows, a);
    uw_sort_records(w, &keys, &rows, a.rows);

    int width = INT32_MAX - fetch(w, keys);
    jds made = {keep<int>(w, a.rows),
                keep<int>(w, a.rows),
                keep<int>(w, (int64_t)width + 1),
                keep<int>(w, a.entries),
                keep<float>(w, a.entries),
                (int)a.rows,
                width};
    spread(w, a.rows, count_rows_of_slots, made, keys, (int *)rows);
    uw_starts_from_lengths(w, made.starts, width);
    spread(w, a.entries, fill_jds, made, a);
    return made;
}

static void run(const uw_job *job) {
    jds a = prepared_matrix<jds>(job);
    spmv_jds<<<ceil_div(a.row_count, PLAIN_THREADS), PLAIN_THREADS, 0, job->stream>>>(data<float>(job, Y), a,
                                                                                      data<float>(job, X));
}

RUNG(spmv_jds) = {
    .name = "jds",
    .idea = "sort the rows by length, and pad nothing",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_to_convert,
    .launch = ONLY_F32(run),
    .prepare = prepare_with<convert>,
};
