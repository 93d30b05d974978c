// In CSR, neighbouring threads read addresses a whole row apart. ELL pads all rows to the longest and stores
// their first entries together, then their second, and so on. A thread still owns a row, and loads coalesce.
#include "ell.cuh"

__global__ void find_longest_row(int *longest, csr a) {
    int64_t row = thread_in_grid();
    if (row < a.rows) atomicMax(longest, length_of(a, row));
}

static ell convert(uw_workshop *w, csr a) {
    int *longest = borrow<int>(w, 1);
    spread(w, a.rows, find_longest_row, longest, a);
    return ell_from(w, a, fetch(w, longest));
}

static void run(const uw_job *job) { store_product(job, prepared_matrix<ell>(job)); }

RUNG(spmv_ell) = {
    .name = "ell",
    .idea = "pad the rows and transpose them, so that loads coalesce",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_to_convert,
    .launch = ONLY_F32(run),
    .prepare = prepare_with<convert>,
};
