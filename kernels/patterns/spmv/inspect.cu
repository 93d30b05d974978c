// Checks a matrix once, so that prepared calls need not.
#include "convert.cuh"

#include <inttypes.h>

// How far from the end the first bad one is, so that zero means none.
struct faults {
    unsigned long long row, entry;
};

__global__ void find_faults(faults *found, csr a) {
    int64_t i = thread_in_grid();
    if (i < a.rows && !is_sound(a, i, span_of(a, i))) atomicMax(&found->row, a.rows - i);
    if (i < a.entries && !has_column(a, index_at(a.columns, i))) atomicMax(&found->entry, a.entries - i);
}

static int64_t fetch_index(uw_workshop *w, index_array from, int64_t i) {
    return from.wide ? fetch(w, (const int64_t *)from.data + i) : fetch(w, (const int *)from.data + i);
}

static void inspect(uw_workshop *w) {
    csr a = csr_of(w->job);
    faults *on_gpu = borrow<faults>(w, 1);
    spread(w, max(a.rows, a.entries), find_faults, on_gpu, a);
    faults found = fetch(w, on_gpu);
    int64_t row = a.rows - found.row, entry = a.entries - found.entry;
    if (found.row) {
        int64_t start = fetch_index(w, a.offsets, row), end = fetch_index(w, a.offsets, row + 1);
        w->status = uw_invalid("offsets gives row %" PRId64 " the entries from %" PRId64 " to %" PRId64
                               "; expected offsets that rise from 0 to %" PRId64,
                               row, start, end, a.entries);
    } else if (found.entry) {
        w->status = uw_invalid("columns[%" PRId64 "] is %" PRId64 "; expected an index into the %" PRId64
                               " elements of x",
                               entry, fetch_index(w, a.columns, entry), a.column_count);
    }
}

uw_status uw_inspect_csr(const uw_job *job) { return uw_in_workshop(job, nullptr, inspect); }
