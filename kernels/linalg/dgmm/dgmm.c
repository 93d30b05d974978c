#include "dgmm.h"

#include "core/op.h"
#include "device/elementwise/arrange.h"

extern const uw_rung uw_dgmm_plain, uw_dgmm_scaling;
extern const uw_op_definition uw_dgmm_op;

static const uw_rung *const rungs[] = {&uw_dgmm_plain, &uw_dgmm_scaling};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *a = &tensors[A];
    if (a->rank < 2)
        return uw_invalid("a has shape %s; expected [..., rows, columns]", uw_shape_words(a).text);
    tensors[Y] = uw_in_same_order(a);
    int64_t length = a->shape[a->rank - (options[SIDE] == UW_LEFT ? 2 : 1)];
    return uw_check_form(&uw_dgmm_op.about, tensors, D, uw_vector(NULL, a->dtype, length));
}

/* Matrices that are stored by columns are their transposes by rows, with the diagonal on the other side. */
static void arrange(uw_job *job, uw_tensor *views) {
    bool flip = !uw_has_layout(&views[Y], UW_ROWS) && uw_has_layout(&views[Y], UW_COLUMNS);
    if (flip) job->options[SIDE] = job->options[SIDE] == UW_LEFT ? UW_RIGHT : UW_LEFT;
    for (int t = Y; t <= A; t++) {
        if (flip) views[t] = uw_transposed(views[t]);
        job->tensors[t] = uw_fold(&views[t], 3, (int[]){views[t].rank - 2, 1, 1});
    }
    job->tensors[D] = views[D];
}

static const uw_rung *choose(const uw_job *job) {
    (void)job;
    return &uw_dgmm_scaling;
}

const uw_op_definition uw_dgmm_op = {
    .about = {.name = "dgmm",
              .family = "linalg",
              .doc = "a product with a diagonal matrix: diag(d) a, or a diag(d)",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "a's shape"},
                          [A] = {"a", "[..., rows, columns]", .in_place = true},
                          [D] = {"d", "the diagonal: [rows] on the left, or [columns] on the right"}},
              .option_count = 1,
              .options = {[SIDE] = {"side", "where the diagonal matrix stands", UW_OPTION_CHOICE, UW_LEFT,
                                    (const char *const[]){"left", "right", NULL}}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_dgmm(uw_context *ctx, uw_tensor y, uw_tensor a, uw_tensor d, uw_side side) {
    return uw_call(ctx, &uw_dgmm_op.about, (uw_tensor[]){y, a, d}, (double[]){side});
}
