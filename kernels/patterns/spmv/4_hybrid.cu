// One long row makes all of ELL's rows long. Here ELL is only as wide as the mean row, so at most half of the
// two formats is padding, and what does not fit goes to COO.
#include "coo.cuh"
#include "ell.cuh"

struct hybrid {
    ell front;
    coo rest;
};

static hybrid convert(uw_workshop *w, csr a) {
    int width = ceil_div(a.entries, a.rows);
    return {ell_from(w, a, width), coo_from(w, a, width)};
}

static void run(const uw_job *job) {
    hybrid a = prepared_matrix<hybrid>(job);
    store_product(job, a.front);
    add_product(job, a.rest);
}

RUNG(spmv_hybrid) = {
    .name = "hybrid",
    .idea = "ELL for the front of each row, and COO for the rest",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_to_convert,
    .launch = ONLY_F32(run),
    .prepare = prepare_with<convert>,
};
