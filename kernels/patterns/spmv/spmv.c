#include "spmv.h"

#include "workshop.h"

#include <inttypes.h>

extern const uw_rung uw_spmv_coo, uw_spmv_csr, uw_spmv_ell, uw_spmv_hybrid, uw_spmv_jds, uw_spmv_merge,
    uw_spmv_sliced, uw_spmv_swept, uw_spmv_teams;
extern const uw_op_definition uw_spmv_op;

static const uw_rung *const rungs[] = {&uw_spmv_coo,    &uw_spmv_csr,   &uw_spmv_ell,
                                       &uw_spmv_hybrid, &uw_spmv_jds,   &uw_spmv_merge,
                                       &uw_spmv_sliced, &uw_spmv_swept, &uw_spmv_teams};

static uw_status infer(uw_tensor *tensors, const double *options) {
    (void)options;
    const uw_op *op = &uw_spmv_op.about;
    UW_TRY(uw_check_same_dtype(op, tensors, X, VALUES));
    for (int t = VALUES; t <= X; t++) {
        const char *name = op->tensors[t].name;
        uw_dtype dtype = tensors[t].dtype;
        if (tensors[t].rank != 1)
            return uw_invalid("%s has shape %s; expected a vector", name, uw_shape_words(&tensors[t]).text);
        if (op->tensors[t].has_own_dtype && dtype != UW_I32 && dtype != UW_I64)
            return uw_invalid("%s is %s; expected i32 or i64", name, uw_dtype_name(dtype));
    }
    int64_t entries = tensors[VALUES].shape[0], rows = tensors[OFFSETS].shape[0] - 1;
    if (rows < 0) return uw_invalid("offsets is empty; expected one for each row, and one more");
    if (tensors[COLUMNS].shape[0] != entries)
        return uw_invalid("columns has %" PRId64 " elements; expected %" PRId64 ", like values",
                          tensors[COLUMNS].shape[0], entries);
    if (entries > INT32_MAX && tensors[OFFSETS].dtype == UW_I32)
        return uw_invalid("offsets is i32; expected i64, for %" PRId64 " entries", entries);
    tensors[Y] = uw_vector(NULL, UW_F32, rows);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = Y; t <= X; t++) job->tensors[t] = views[t];
}

/* These are the rules that lengths alone can settle. A format that has seen the rows may still decline them,
 * and the choice then comes back here, with that rung in the job. */
static const uw_rung *choose(const uw_job *job) {
    enum { ENTRIES_TO_PAY_FOR_A_SWEEP = 12288 }; /* in each SM */
    if (!job->rung && uw_applies(&uw_spmv_sliced, job)) return &uw_spmv_sliced;
    bool pays = job->tensors[VALUES].shape[0] >= (int64_t)job->gpu.sms * ENTRIES_TO_PAY_FOR_A_SWEEP;
    if (job->rung != &uw_spmv_swept && pays && uw_applies(&uw_spmv_swept, job)) return &uw_spmv_swept;
    return uw_applies(&uw_spmv_teams, job) ? &uw_spmv_teams : &uw_spmv_merge;
}

const uw_op_definition uw_spmv_op = {
    .about = {.name = "spmv",
              .family = "patterns",
              .doc = "a sparse matrix in CSR form times a vector",
              .dtypes = 1 << UW_F32,
              .output_count = 1,
              .tensor_count = 5,
              .tensors = {[Y] = {"y", "one element for each row"},
                          [VALUES] = {"values", "the matrix's entries, row by row", .is_prepared = true},
                          [OFFSETS] = {"offsets",
                                       "where each row starts, and then the count of entries; i32 or i64",
                                       .has_own_dtype = true, .is_prepared = true},
                          [COLUMNS] = {"columns", "each entry's column, in any order; i32 or i64",
                                       .has_own_dtype = true, .is_prepared = true},
                          [X] = {"x", "one element for each column"}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
    .inspect = uw_inspect_csr,
};

uw_status uw_spmv(uw_context *ctx, uw_tensor y, uw_csr a, uw_tensor x) {
    uw_tensor tensors[] = {y, a.values, a.offsets, a.columns, x};
    return a.prepared ? uw_call_prepared(ctx, a.prepared, tensors)
                      : uw_call(ctx, &uw_spmv_op.about, tensors, NULL);
}

uw_status uw_spmv_prepare(uw_context *ctx, uw_csr *a, int64_t column_count) {
    if (!a) return uw_invalid("spmv: a is NULL; expected the address of a matrix");
    uw_tensor tensors[] = {uw_vector(NULL, UW_F32, a->offsets.shape[0] - 1), a->values, a->offsets,
                           a->columns, uw_vector(NULL, UW_F32, column_count)};
    return uw_prepare(ctx, &uw_spmv_op.about, tensors, NULL, &a->prepared);
}
