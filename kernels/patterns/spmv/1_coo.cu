// A thread for each entry. Loads are coalesced and the work is even, whatever the rows are like. But an entry
// takes 12 bytes, and the entries of a row meet in atomic additions, in an order that changes from run to
// run.
#include "coo.cuh"

static coo convert(uw_workshop *w, csr a) { return coo_from(w, a, 0); }

static void run(const uw_job *job) {
    cudaMemsetAsync(data<float>(job, Y), 0, job->tensors[Y].shape[0] * sizeof(float), job->stream);
    add_product(job, prepared_matrix<coo>(job));
}

RUNG(spmv_coo) = {
    .name = "coo",
    .idea = "a thread for each entry adds to its row atomically",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_to_convert,
    .launch = ONLY_F32(run),
    .prepare = prepare_with<convert>,
};
