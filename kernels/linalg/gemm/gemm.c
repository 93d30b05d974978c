#include "gemm.h"

#include "core/op.h"
#include "plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

extern const uw_rung uw_gemm_naive, uw_gemm_coalesced, uw_gemm_shared_tiles, uw_gemm_column_per_thread,
    uw_gemm_square_per_thread, uw_gemm_vectorised, uw_gemm_warp_tiles, uw_gemm_half2, uw_gemm_wmma,
    uw_gemm_mma, uw_gemm_tma_wgmma, uw_gemm_specialised, uw_gemm_persistent, uw_gemm_overlapped,
    uw_gemm_split_k, uw_gemm_ragged, uw_gemm_doubles, uw_gemm_tf32, uw_gemm_high_and_low, uw_gemm_small_tiles;
extern const uw_op_definition uw_gemm_op;

static const uw_rung *const rungs[] = {&uw_gemm_naive,
                                       &uw_gemm_coalesced,
                                       &uw_gemm_shared_tiles,
                                       &uw_gemm_column_per_thread,
                                       &uw_gemm_square_per_thread,
                                       &uw_gemm_vectorised,
                                       &uw_gemm_warp_tiles,
                                       &uw_gemm_half2,
                                       &uw_gemm_wmma,
                                       &uw_gemm_mma,
                                       &uw_gemm_tma_wgmma,
                                       &uw_gemm_specialised,
                                       &uw_gemm_persistent,
                                       &uw_gemm_overlapped,
                                       &uw_gemm_split_k,
                                       &uw_gemm_ragged,
                                       &uw_gemm_doubles,
                                       &uw_gemm_tf32,
                                       &uw_gemm_high_and_low,
                                       &uw_gemm_small_tiles};

static uw_tensor as_used(uw_tensor stored, double transpose) {
    return transpose != 0 ? uw_transposed(stored) : stored;
}

/* The length of an axis counted from the end, where -1 is the last. Axes that a tensor lacks are 1 long. */
static int64_t length_of(const uw_tensor *tensor, int axis) {
    return tensor->rank + axis < 0 ? 1 : tensor->shape[tensor->rank + axis];
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_op *op = &uw_gemm_op.about;
    for (int t = A; t <= B; t++)
        if (tensors[t].rank < 2 || tensors[t].rank > 2 + BATCH_AXES)
            return uw_invalid("%s has shape %s; expected a matrix, or a batch of them along one or two axes",
                              op->tensors[t].name, uw_shape_words(&tensors[t]).text);
    UW_TRY(uw_check_same_dtype(op, tensors, B, A));
    uw_tensor a = as_used(tensors[A], options[TRANSPOSE_A]), b = as_used(tensors[B], options[TRANSPOSE_B]);
    if (length_of(&a, -1) != length_of(&b, -2))
        return uw_invalid("b has shape %s; expected %" PRId64 " %s, since a has shape %s",
                          uw_shape_words(&tensors[B]).text, length_of(&a, -1),
                          options[TRANSPOSE_B] != 0 ? "columns" : "rows", uw_shape_words(&tensors[A]).text);
    int64_t shape[] = {1, 1, length_of(&a, -2), length_of(&b, -1)};
    for (int i = 0; i < BATCH_AXES; i++) {
        int64_t of_a = length_of(&a, i - UW_LENGTH(shape)), of_b = length_of(&b, i - UW_LENGTH(shape));
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return uw_invalid("b has shape %s; expected a batch that broadcasts with that of a, %s",
                              uw_shape_words(&tensors[B]).text, uw_shape_words(&tensors[A]).text);
        shape[i] = of_a == 1 ? of_b : of_a;
    }
    int rank = a.rank > b.rank ? a.rank : b.rank;
    tensors[D] = uw_dense(NULL, a.dtype, rank, shape + UW_LENGTH(shape) - rank);

    uw_tensor c = tensors[C];
    if (c.dtype == UW_NO_DTYPE) return UW_OK;
    UW_TRY(uw_check_same_dtype(op, tensors, C, A));
    if (uw_broadcast(&c, &tensors[D])) return UW_OK;
    return uw_invalid("c has shape %s; expected one that broadcasts to %s", uw_shape_words(&tensors[C]).text,
                      uw_shape_words(&tensors[D]).text);
}

static void add_batch_axes(uw_tensor *view) {
    uw_tensor like = {.rank = 2 + BATCH_AXES};
    for (int i = 0; i < like.rank; i++) like.shape[i] = length_of(view, i - like.rank);
    uw_broadcast(view, &like);
}

/* A batch that shares one b is one tall product, if the rows of the other tensors run on from member to
 * member. Returns false if this is no such batch. */
static bool stack_members(uw_tensor *stacked, const uw_tensor *views) {
    for (int i = 0; i < BATCH_AXES; i++)
        if (views[B].shape[i] != 1 || views[A].shape[i] != views[D].shape[i]) return false;
    for (int t = D; t <= C; t++) {
        bool is_absent = views[t].dtype == UW_NO_DTYPE;
        stacked[t] = is_absent ? views[t] : uw_fold(&views[t], 2, (int[]){BATCH_AXES + 1, 1});
        if (views[t].data && !stacked[t].data) return false;
    }
    return true;
}

static void arrange(uw_job *job, uw_tensor *views) {
    views[A] = as_used(views[A], job->options[TRANSPOSE_A]);
    views[B] = as_used(views[B], job->options[TRANSPOSE_B]);
    for (int t = D; t <= B; t++) add_batch_axes(&views[t]);
    for (int t = A; t <= B; t++) {
        for (int i = 0; i < BATCH_AXES; i++)
            if (views[t].strides[i] == 0) views[t].shape[i] = 1;
        if (job->options[ALPHA] == 0) views[t].shape[t == A ? BATCH_AXES + 1 : BATCH_AXES] = 0;
    }
    if (job->options[BETA] == 0) views[C] = (uw_tensor){0};
    uw_broadcast(&views[C], &views[D]);

    /* A d that is stored by columns is the row-major product of the transposes, in the other order. */
    if (!uw_has_layout(&views[D], UW_ROWS) && uw_has_layout(&views[D], UW_COLUMNS) &&
        length_of(&views[D], -2) > 1) {
        uw_tensor a = views[A];
        views[A] = views[B];
        views[B] = a;
        for (int t = D; t <= C; t++) views[t] = uw_transposed(views[t]);
    }
    if (!stack_members(job->tensors, views))
        for (int t = D; t <= C; t++) job->tensors[t] = views[t];
}

enum { SMALL_TILE = 16 }; /* the side of a tile of `small_tiles` */

static const uw_rung *fastest_top_rung(const uw_job *job) {
    static const uw_rung *const top[] = {
        [OVERLAPPED] = &uw_gemm_overlapped, [SPLIT_K] = &uw_gemm_split_k, [RAGGED] = &uw_gemm_ragged};
    top_rung best = OVERLAPPED;
    double least = INFINITY;
    for (top_rung rung = OVERLAPPED; rung <= RAGGED; rung++) {
        double time = uw_gemm_plan(job, rung).microseconds;
        if (time < least) best = rung, least = time;
    }
    return top[best];
}

/* Cutting into parts is two more launches for each member, which a small or thin product does not repay. A
 * short sum would also show the error of the parts. */
static bool is_worth_cutting(const uw_job *job) {
    enum { SHORTEST = 128, TILE = 128 };
    const double FEWEST_PRODUCTS = 0x1.8p30;
    double m = (double)length_of(&job->tensors[D], -2), n = (double)length_of(&job->tensors[D], -1),
           k = (double)length_of(&job->tensors[A], -1);
    /* It is twice as fast as `doubles`, but only that rung can spread a few tiles over all the SMs. */
    bool fills_half = 2 * ceil(m / TILE) * ceil(n / TILE) >= job->gpu.sms;
    return m > SHORTEST && n > SHORTEST && k >= SHORTEST && m * n * k >= FEWEST_PRODUCTS && fills_half;
}

static bool is_worth_rounding(const uw_job *job) {
    const double FEWEST_PRODUCTS = 0x1p25;
    const uw_tensor *d = &job->tensors[D];
    return length_of(d, -2) * length_of(d, -1) > SMALL_TILE * SMALL_TILE &&
           (double)uw_count(d) * (double)length_of(&job->tensors[A], -1) >= FEWEST_PRODUCTS;
}

/* The split precision promises an error that does not grow with K, as that of a sum in f32 does. */
static bool needs_wide_sums(const uw_job *job) {
    enum { LONG_SUM = 512 };
    return (int)job->options[PRECISION] == UW_PRECISION_SPLIT && length_of(&job->tensors[A], -1) >= LONG_SUM;
}

static int64_t count_small_tiles(const uw_job *job) {
    int64_t m = length_of(&job->tensors[D], -2), n = length_of(&job->tensors[D], -1);
    int64_t members = uw_count(&job->tensors[D]) / (m * n);
    return members * ((m + SMALL_TILE - 1) / SMALL_TILE) * ((n + SMALL_TILE - 1) / SMALL_TILE);
}

/* A small tile moves four times the bytes of a large one for each product, which is repaid while the large
 * ones would leave most SMs idle, or most of themselves empty. */
static bool has_few_outputs(const uw_job *job) {
    enum { TILES_PER_SM = 4 };
    const uw_tensor *d = &job->tensors[D];
    if (length_of(d, -2) <= SMALL_TILE && length_of(d, -1) <= SMALL_TILE) return true;
    return count_small_tiles(job) <= (int64_t)TILES_PER_SM * job->gpu.sms;
}

/* With a long K, `doubles` fills the SMs by slicing it. That repays a second kernel, unless its tiles of 64
 * would be mostly empty while the small ones keep the SMs busy too. */
static bool is_worth_slicing(const uw_job *job) {
    const double MOST_STEPS_FOR_AN_SM = 1024;
    const uw_tensor *d = &job->tensors[D];
    double tiles_per_sm = (double)count_small_tiles(job) / job->gpu.sms;
    bool is_thin = length_of(d, -2) <= SMALL_TILE || length_of(d, -1) <= SMALL_TILE;
    if (d->rank > 2 || (is_thin && 2 * tiles_per_sm > 1)) return false;
    return ceil(tiles_per_sm) * (double)length_of(&job->tensors[A], -1) >= MOST_STEPS_FOR_AN_SM;
}

static const uw_rung *choose(const uw_job *job) {
    static const uw_rung *const best_first[] = {&uw_gemm_mma, &uw_gemm_wmma, &uw_gemm_warp_tiles};
    bool has_doubles = uw_applies(&uw_gemm_doubles, job);
    if (uw_applies(&uw_gemm_tf32, job) && is_worth_rounding(job)) return &uw_gemm_tf32;
    if (uw_applies(&uw_gemm_high_and_low, job) && is_worth_cutting(job)) return &uw_gemm_high_and_low;
    if (has_doubles && (needs_wide_sums(job) || (job->gpu.fast_doubles && is_worth_slicing(job))))
        return &uw_gemm_doubles;
    if (uw_applies(&uw_gemm_small_tiles, job) && has_few_outputs(job)) return &uw_gemm_small_tiles;
    if (uw_applies(&uw_gemm_overlapped, job)) return fastest_top_rung(job);
    if (has_doubles && job->gpu.fast_doubles) return &uw_gemm_doubles;
    for (int i = 0; i < UW_LENGTH(best_first); i++)
        if (uw_applies(best_first[i], job)) return best_first[i];
    return &uw_gemm_half2;
}

static const char *const activations[] = {"none", "relu", "gelu", "gelu_tanh", "swish", NULL};
static const char *const precisions[] = {"f32", "tf32", "split", NULL};

const uw_op_definition uw_gemm_op = {
    .about = {.name = "gemm",
              .family = "linalg",
              .doc = "d = activation(alpha * a b + beta * c)",
              .dtypes = UW_FLOATS,
              .output_count = 1,
              .tensor_count = 4,
              .tensors = {[D] = {"d", "[..., M, N]"},
                          [A] = {"a", "[..., M, K], with up to two batch axes"},
                          [B] = {"b", "[..., K, N], with batch axes that broadcast with a's"},
                          [C] = {"c", "a shape that broadcasts to d's, such as a bias [N]", .optional = true,
                                 .in_place = true}},
              .option_count = 6,
              .options = {[ALPHA] = {"alpha", "scales the product", UW_OPTION_REAL, 1},
                          [BETA] = {"beta", "scales c", UW_OPTION_REAL, 1},
                          [TRANSPOSE_A] = {"transpose_a", "a is given as [K, M]", UW_OPTION_FLAG, 0},
                          [TRANSPOSE_B] = {"transpose_b", "b is given as [N, K]", UW_OPTION_FLAG, 0},
                          [ACTIVATION] = {"activation", "applied to each output before it is rounded",
                                          UW_OPTION_CHOICE, UW_FUSED_NONE, .choices = activations},
                          [PRECISION] = {"precision", "the least accuracy that an f32 product may have",
                                         UW_OPTION_CHOICE, UW_PRECISION_F32, .choices = precisions}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_gemm_fused(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_tensor c, double alpha,
                        double beta, uw_fused_activation activation, uw_precision precision) {
    double options[] = {[ALPHA] = alpha, [BETA] = beta, [ACTIVATION] = activation, [PRECISION] = precision};
    return uw_call(ctx, &uw_gemm_op.about, (uw_tensor[]){d, a, b, c}, options);
}

uw_status uw_gemm(uw_context *ctx, uw_tensor d, uw_tensor a, uw_tensor b, uw_tensor c, double alpha,
                  double beta) {
    return uw_gemm_fused(ctx, d, a, b, c, alpha, beta, UW_FUSED_NONE, UW_PRECISION_F32);
}
