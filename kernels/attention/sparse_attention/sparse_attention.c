/* Uses ops: mla */
#include "core/op.h"
#include "kernels/attention/mla/latent.h"

#include <inttypes.h>
#include <math.h>

extern const uw_rung uw_sparse_attention_simple, uw_sparse_attention_shared_slots, uw_sparse_attention_wgmma;
extern const uw_op_definition uw_sparse_attention_op;

static const uw_rung *const rungs[] = {&uw_sparse_attention_simple, &uw_sparse_attention_shared_slots,
                                       &uw_sparse_attention_wgmma};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *q = &tensors[Q], *indices = &tensors[INDICES], *table = &tensors[SPARSE_TABLE];
    if (q->rank != 3)
        return uw_invalid("q has shape %s; expected [tokens, heads, width]", uw_shape_words(q).text);
    UW_TRY(uw_infer_latent(&uw_sparse_attention_op.about, tensors, options, SPARSE_TABLE));
    int64_t tokens = q->shape[0];
    if (indices->dtype != UW_I32 || indices->rank != 2 || indices->shape[0] != tokens ||
        indices->shape[1] > MOST_COUNTED)
        return uw_invalid("indices is %s with shape %s; expected i32 [%" PRId64 ", up to 2^30 slots]",
                          uw_dtype_name(indices->dtype), uw_shape_words(indices).text, tokens);
    if (table->dtype && tokens && (table->shape[0] == 0 || tokens % table->shape[0]))
        return uw_invalid("page_table has %" PRId64 " rows; expected a divisor of q's %" PRId64 " tokens",
                          table->shape[0], tokens);
    return UW_OK;
}

static const uw_rung *choose(const uw_job *job) {
    return uw_choose_latent(job, &uw_sparse_attention_shared_slots, &uw_sparse_attention_wgmma);
}

const uw_op_definition uw_sparse_attention_op = {
    .about =
        {.name = "sparse_attention",
         .family = "attention",
         .doc = "attention of each token's heads to the keys that it lists, whose first values serve as V",
         .dtypes = 1 << UW_F16 | 1 << UW_BF16,
         .output_count = 2,
         .tensor_count = LATENT_TENSORS,
         .tensors =
             {[OUT] = {"out", "[tokens, heads, value_size]: zeros where all slots are empty"},
              [LSE] = {"lse", "f32 [tokens, heads]: the log-sum-exp of the scaled scores", .optional = true,
                       .has_own_dtype = true},
              [Q] = {"q", "[tokens, heads, width], with width up to 576"},
              [CACHE] = {"keys", "[rows, width], or [pages, 64, width] with a page_table"},
              [INDICES] = {"indices",
                           "i32 [tokens, slots]: rows, or positions in the token's sequence; -1 is empty",
                           .has_own_dtype = true},
              [SPARSE_TABLE] = {"page_table",
                                "i32 [sequences, most_pages]; each sequence has as many tokens as the next",
                                .optional = true, .has_own_dtype = true}},
         .option_count = 2,
         .options = LATENT_OPTIONS,
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = uw_arrange_latent,
    .choose = choose,
};

uw_status uw_sparse_attention(uw_context *ctx, uw_tensor out, uw_tensor lse, uw_tensor q, uw_tensor keys,
                              uw_tensor indices, uw_tensor page_table, double scale) {
    return uw_call(ctx, &uw_sparse_attention_op.about, (uw_tensor[]){out, lse, q, keys, indices, page_table},
                   (double[]){(double)out.shape[2], scale});
}
