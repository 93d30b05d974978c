#include "product.h"

#include "core/op.h"

#include <math.h>

static int64_t blocks_in(int64_t length, int64_t block) { return (length + block - 1) / block; }

/* `scale` is either one number, or has the axes of `of` with the lengths that its kind gives them. */
static bool fits(const uw_tensor *scale, const uw_tensor *of, int rows_per_block) {
    if (uw_count(scale) == 1 && scale->rank <= of->rank) return true;
    if (scale->rank != of->rank || (of->rank == 3 && scale->shape[0] != of->shape[0])) return false;
    int64_t rows = of->shape[of->rank - 2], down = scale->shape[of->rank - 2];
    int64_t across = scale->shape[of->rank - 1];
    bool per_block =
        down == blocks_in(rows, rows_per_block) && across == blocks_in(of->shape[of->rank - 1], SCALE_BLOCK);
    return per_block || (across == 1 && (down == rows || (down == 1 && rows_per_block > 1)));
}

uw_status uw_check_scales(const uw_op *op, const uw_tensor *tensors) {
    for (int t = SCALE_A; t <= SCALE_B; t++) {
        const uw_tensor *scale = &tensors[t], *of = &tensors[t == SCALE_A ? A : B];
        const char *name = op->tensors[t].name;
        uw_dtype due = of->dtype == UW_BF16 ? UW_NO_DTYPE : UW_F32;
        if (scale->dtype != due)
            return uw_invalid("%s is %s; expected %s, with %s", name, uw_dtype_name(scale->dtype),
                              due ? "f32" : "none", uw_dtype_name(of->dtype));
        int rows_per_block = t == SCALE_A ? 1 : SCALE_BLOCK;
        if (due && !fits(scale, of, rows_per_block))
            return uw_invalid(
                "%s has shape %s; expected one scale for all of %s, for each row, or for each block "
                "of %d by %d",
                name, uw_shape_words(scale).text, uw_shape_words(of).text, rows_per_block, SCALE_BLOCK);
    }
    return UW_OK;
}

static uw_tensor as_matrix(const uw_tensor *t) { return uw_fold(t, 2, (int[]){t->rank - 1, 1}); }

void uw_arrange_product(uw_job *job, uw_tensor *views) {
    for (int t = D; t <= B; t++) job->tensors[t] = as_matrix(&views[t]);
    for (int t = SCALE_A; t <= SCALE_B; t++) {
        const uw_tensor *scale = &views[t];
        if (!scale->dtype || uw_count(scale) == 1)
            job->tensors[t] = uw_dense(scale->data, scale->dtype, t == SCALE_A ? 2 : 3, (int64_t[]){1, 1, 1});
        else
            job->tensors[t] =
                t == SCALE_A ? as_matrix(scale) : uw_fold(scale, 3, (int[]){scale->rank - 2, 1, 1});
    }
    job->tensors[SIZES] = views[B].rank == 3 ? views[SIZES] : (uw_tensor){0};
    job->options[CAPACITY] = views[A].rank == 3 ? (double)views[A].shape[1] : 0;
}

/* The waves of a pair of blocks that takes this many outputs, if the groups are even. */
static double waves_of(const uw_job *job, int height, int width) {
    const uw_tensor *sizes = &job->tensors[SIZES];
    int64_t groups = sizes->dtype ? sizes->shape[0] : 1, rows = blocks_in(job->tensors[D].shape[0], groups);
    int64_t pairs = groups * blocks_in(rows, height) * blocks_in(job->tensors[D].shape[1], width);
    return (double)blocks_in(pairs, (job->gpu.sms + 1) / 2);
}

/* Whichever takes the fewest clocks, counted in waves of narrow tiles. */
const uw_rung *uw_choose_product(const uw_job *job, const uw_rung *const *rungs, const uw_rung *square) {
    enum { SIMPLE, NARROW, WIDE, SIDE = 128 };
    const double SQUARE_WAVE = 1.15, WIDE_WAVE = 2;
    if (!uw_applies(rungs[WIDE], job)) return rungs[SIMPLE];
    double narrow = waves_of(job, SIDE, SIDE), wide = WIDE_WAVE * waves_of(job, 2 * SIDE, 2 * SIDE);
    if (square && SQUARE_WAVE * waves_of(job, 2 * SIDE, SIDE) < fmin(narrow, wide)) return square;
    return rungs[narrow <= wide ? NARROW : WIDE];
}
