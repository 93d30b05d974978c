#include "embedding_backward.h"

#include "../tokens.h"

#include <math.h>

extern const uw_rung uw_embedding_backward_search, uw_embedding_backward_sorted;
extern const uw_op_definition uw_embedding_backward_op;

static const uw_rung *const rungs[] = {&uw_embedding_backward_search, &uw_embedding_backward_sorted};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *dy = &tensors[DY];
    if (isnan(options[NUM_EMBEDDINGS]) || options[NUM_EMBEDDINGS] < 0 || options[NUM_EMBEDDINGS] > UINT32_MAX)
        return uw_invalid("num_embeddings is %.0f; expected the table's rows, under 2^32",
                          options[NUM_EMBEDDINGS]);
    if (dy->rank == 0) return uw_invalid("dy is a scalar; expected the shape [..., width]");
    int64_t rows = (int64_t)options[NUM_EMBEDDINGS], width = dy->shape[dy->rank - 1];
    UW_TRY(uw_check_tokens(&tensors[INDICES], rows, options[PADDING_IDX]));
    tensors[DWEIGHT] = uw_matrix(NULL, dy->dtype, rows, width);
    return uw_check_form(&uw_embedding_backward_op.about, tensors, DY,
                         row_per_token(tensors[INDICES], dy->dtype, width));
}

static void arrange(uw_job *job, uw_tensor *views) {
    int runs[] = {views[INDICES].rank, 1};
    job->tensors[DWEIGHT] = views[DWEIGHT];
    job->tensors[DY] = uw_fold(&views[DY], 2, runs);
    job->tensors[INDICES] = uw_fold(&views[INDICES], 1, runs);
    double *padding = &job->options[PADDING_IDX];
    if (*padding < 0) *padding += job->options[NUM_EMBEDDINGS];
    if (isnan(*padding)) *padding = -1;
}

/* A search takes a warp for up to 32 columns of a row, and that may have to add every token. */
static const uw_rung *choose(const uw_job *job) {
    enum { FEW_TOKENS = 32, COLUMNS = 32, WARPS_PER_SM = 128 };
    const int64_t *table = job->tensors[DWEIGHT].shape;
    bool is_small = table[0] * (table[1] / COLUMNS + 1) <= (int64_t)job->gpu.sms * WARPS_PER_SM;
    return is_small && job->tensors[DY].shape[0] <= FEW_TOKENS ? &uw_embedding_backward_search
                                                               : &uw_embedding_backward_sorted;
}

const uw_op_definition uw_embedding_backward_op = {
    .about = {.name = "embedding_backward",
              .family = "nn",
              .doc = "the gradient of embedding: each row of the table sums the rows of dy that name it",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[DWEIGHT] = {"dweight", "[num_embeddings, width]"},
                          [DY] = {"dy", "[..., width]"},
                          [INDICES] = {"indices", "i32 or i64, with dy's shape but for the width",
                                       .has_own_dtype = true}},
              .option_count = 2,
              .options = {[NUM_EMBEDDINGS] = {"num_embeddings", "the table's rows; required",
                                              UW_OPTION_INTEGER, NAN},
                          [PADDING_IDX] = {"padding_idx",
                                           "a row that gets zeros; a negative one counts from the end",
                                           UW_OPTION_INTEGER, NAN}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_embedding_backward(uw_context *ctx, uw_tensor dweight, uw_tensor dy, uw_tensor indices,
                                const int64_t *padding_idx) {
    double options[] = {(double)dweight.shape[0], padding_idx ? (double)*padding_idx : NAN};
    return uw_call(ctx, &uw_embedding_backward_op.about, (uw_tensor[]){dweight, dy, indices}, options);
}
