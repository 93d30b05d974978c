#include "latent.h"

#include "core/op.h"

#include <inttypes.h>
#include <math.h>

extern const uw_rung uw_mla_simple, uw_mla_shared_slots, uw_mla_wgmma;
extern const uw_op_definition uw_mla_op;

static const uw_rung *const rungs[] = {&uw_mla_simple, &uw_mla_shared_slots, &uw_mla_wgmma};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_op *op = &uw_mla_op.about;
    const uw_tensor *q = &tensors[Q], *table = &tensors[MLA_TABLE];
    if (q->rank != 4)
        return uw_invalid("q has shape %s; expected [sequences, queries, heads, width]",
                          uw_shape_words(q).text);
    UW_TRY(uw_infer_latent(op, tensors, options, MLA_TABLE));
    if (table->shape[0] != q->shape[0])
        return uw_invalid("page_table has %" PRId64 " rows; expected one for each of q's %" PRId64
                          " sequences",
                          table->shape[0], q->shape[0]);
    return uw_check_form(op, tensors, LENGTHS, uw_vector(NULL, UW_I32, q->shape[0]));
}

static const uw_rung *choose(const uw_job *job) {
    return uw_choose_latent(job, &uw_mla_shared_slots, &uw_mla_wgmma);
}

const uw_op_definition uw_mla_op = {
    .about =
        {.name = "mla",
         .family = "attention",
         .doc = "causal attention of all heads to one paged cache of keys, whose first values serve as V",
         .dtypes = 1 << UW_F16 | 1 << UW_BF16,
         .output_count = 2,
         .tensor_count = LATENT_TENSORS,
         .tensors = {[OUT] = {"out", "[sequences, queries, heads, value_size]: zeros where no key is seen"},
                     [LSE] = {"lse", "f32 [sequences, queries, heads]: the log-sum-exp of the scaled scores",
                              .optional = true, .has_own_dtype = true},
                     [Q] = {"q", "[sequences, queries, heads, width]: the last tokens; width is up to 576"},
                     [CACHE] = {"cache", "[pages, 64, width]"},
                     [MLA_TABLE] = {"page_table", "i32 [sequences, most_pages]: each one's pages, in order",
                                    .has_own_dtype = true},
                     [LENGTHS] = {"lengths", "i32 [sequences]: the keys of each, counting the queries' own",
                                  .has_own_dtype = true}},
         .option_count = 2,
         .options = LATENT_OPTIONS,
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = uw_arrange_latent,
    .choose = choose,
};

uw_status uw_mla(uw_context *ctx, uw_tensor out, uw_tensor lse, uw_tensor q, uw_tensor cache,
                 uw_tensor page_table, uw_tensor lengths, double scale) {
    return uw_call(ctx, &uw_mla_op.about, (uw_tensor[]){out, lse, q, cache, page_table, lengths},
                   (double[]){(double)out.shape[3], scale});
}
