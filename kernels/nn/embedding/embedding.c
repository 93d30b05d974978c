#include "embedding.h"

#include "tokens.h"

#include <inttypes.h>
#include <math.h>

extern const uw_rung uw_embedding_naive, uw_embedding_vector;

static const uw_rung *const rungs[] = {&uw_embedding_naive, &uw_embedding_vector};

uw_status uw_check_tokens(const uw_tensor *indices, int64_t rows, double padding_idx) {
    if (indices->dtype != UW_I32 && indices->dtype != UW_I64)
        return uw_invalid("indices is %s; expected i32 or i64", uw_dtype_name(indices->dtype));
    if (indices->rank == UW_MAX_RANK)
        return uw_invalid("indices has rank %d; expected fewer axes, to leave one for the width",
                          UW_MAX_RANK);
    if (rows == 0 && uw_count(indices) > 0)
        return uw_invalid("indices has shape %s; expected no elements, since the table has no rows",
                          uw_shape_words(indices).text);
    if (padding_idx < (double)-rows || padding_idx >= (double)rows)
        return uw_invalid("padding_idx is %.0f; expected one of the table's %" PRId64 " rows", padding_idx,
                          rows);
    return UW_OK;
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *weight = &tensors[WEIGHT];
    if (weight->rank != 2)
        return uw_invalid("weight has shape %s; expected [rows, width]", uw_shape_words(weight).text);
    UW_TRY(uw_check_tokens(&tensors[INDICES], weight->shape[0], options[PADDING_IDX]));
    tensors[Y] = row_per_token(tensors[INDICES], weight->dtype, weight->shape[1]);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    int runs[] = {views[INDICES].rank, 1};
    job->tensors[Y] = uw_fold(&views[Y], 2, runs);
    job->tensors[WEIGHT] = views[WEIGHT];
    job->tensors[INDICES] = uw_fold(&views[INDICES], 1, runs);
}

/* A row of less than a chunk is one thread's, and many such threads wait longer than those of `naive`. Only
 * `naive` reads a table with any strides in place, which beats a copy unless most of it is wanted. */
static const uw_rung *choose(const uw_job *job) {
    enum { MANY = 1 << 18, SCATTERED_READ = 4 }; /* costs as much as copying this many elements */
    const uw_tensor *y = &job->tensors[Y], *table = &job->tensors[WEIGHT];
    if (!uw_has_layout(table, UW_ROWS) && uw_count(y) <= MANY + uw_count(table) / SCATTERED_READ)
        return &uw_embedding_naive;
    bool is_narrow = y->shape[1] * (int64_t)uw_dtype_size(y->dtype) < UW_CHUNK_BYTES;
    bool is_dense = uw_has_layout(table, UW_DENSE) && uw_has_layout(y, UW_DENSE);
    return is_narrow && is_dense && uw_count(y) > MANY ? &uw_embedding_naive : &uw_embedding_vector;
}

const uw_op_definition uw_embedding_op = {
    .about = {.name = "embedding",
              .family = "nn",
              .doc = "looks up a row of a table for each index",
              .dtypes = UW_FLOATS | 1 << UW_I32,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "[..., width]; zeros for an index out of range"},
                          [WEIGHT] = {"weight", "[rows, width]: the table"},
                          [INDICES] = {"indices", "i32 or i64, of any shape", .has_own_dtype = true}},
              .option_count = 1,
              .options = {[PADDING_IDX] = {"padding_idx",
                                           "a row that is looked up like any other, but gets no gradient",
                                           UW_OPTION_INTEGER, NAN}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_embedding(uw_context *ctx, uw_tensor y, uw_tensor weight, uw_tensor indices) {
    return uw_call(ctx, &uw_embedding_op.about, (uw_tensor[]){y, weight, indices}, NULL);
}
