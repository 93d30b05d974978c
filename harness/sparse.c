#include "harness/sparse.h"

#include "harness/storage.h"

#include <omp.h>

enum { ROWS_IN_A_LINE = 16 };

/* A counting sort. Skewed rows would make atomics queue, so each thread reads all pairs and takes those of
 * its own rows. Leaves each row's end in `ends`, which starts as zeros. */
static void group_by_row(pairs from, int64_t rows, int32_t *ends, int32_t *columns) {
#pragma omp parallel if (from.count > MOST_ON_HOST)
    {
        unsigned owners = 1U << (31 - __builtin_clz(omp_get_num_threads())), me = omp_get_thread_num();
        for (int64_t i = 0; i < from.count; i++)
            if ((from.rows[i] / ROWS_IN_A_LINE & (owners - 1)) == me) ends[from.rows[i]]++;
#pragma omp barrier
#pragma omp single
        for (int64_t row = 0, start = 0; row < rows; row++) {
            int32_t length = ends[row];
            ends[row] = (int32_t)start;
            start += length;
        }
        for (int64_t i = 0; i < from.count; i++)
            if ((from.rows[i] / ROWS_IN_A_LINE & (owners - 1)) == me)
                columns[ends[from.rows[i]]++] = from.columns[i];
    }
}

static int ascending(const void *a, const void *b) { return *(const int32_t *)a - *(const int32_t *)b; }

int64_t csr_from_pairs(pairs from, int64_t rows, bool unique, int32_t *offsets, int32_t *columns) {
    memset(offsets, 0, (rows + 1) * sizeof *offsets);
    group_by_row(from, rows, offsets + 1, columns);
#pragma omp parallel for schedule(dynamic, ROWS_IN_A_LINE) if (from.count > MOST_ON_HOST)
    for (int64_t row = 0; row < rows; row++)
        qsort(columns + offsets[row], offsets[row + 1] - offsets[row], sizeof *columns, ascending);
    if (!unique) return from.count;

    int32_t kept = 0;
    for (int64_t row = 0, i = 0; row < rows; offsets[++row] = kept)
        for (; i < offsets[row + 1]; i++)
            if (kept == offsets[row] || columns[i] != columns[kept - 1]) columns[kept++] = columns[i];
    return kept;
}
