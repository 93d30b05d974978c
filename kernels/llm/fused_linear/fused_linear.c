#include "fused_linear.h"

#include "core/op.h"

#include <inttypes.h>
#include <upwarp/llm.h>

extern const uw_rung uw_fused_linear_warp_per_pair, uw_fused_linear_streamed, uw_fused_linear_tiled;
extern const uw_op_definition uw_fused_linear_op;

static const uw_rung *const rungs[] = {&uw_fused_linear_warp_per_pair, &uw_fused_linear_streamed,
                                       &uw_fused_linear_tiled};

enum { LONGEST = 1 << 29 };

static uw_status check_operands(const uw_tensor *tensors) {
    const uw_tensor *x = &tensors[X], *weight = &tensors[WEIGHT];
    if (x->rank != 2 || x->shape[0] > LONGEST || x->shape[1] > LONGEST)
        return uw_invalid("x has shape %s; expected [rows, K], each at most 2^29", uw_shape_words(x).text);
    if (weight->rank != 2 || weight->shape[0] > LONGEST || weight->shape[1] != x->shape[1])
        return uw_invalid("weight has shape %s; expected [N, %" PRId64 "], with N at most 2^29",
                          uw_shape_words(weight).text, x->shape[1]);
    if (weight->dtype != x->dtype && weight->dtype != UW_E4M3)
        return uw_invalid("weight is %s; expected e4m3, or %s like x", uw_dtype_name(weight->dtype),
                          uw_dtype_name(x->dtype));
    const uw_op *op = &uw_fused_linear_op.about;
    UW_TRY(uw_check_form(op, tensors, SCALES, uw_matrix(NULL, UW_F32, weight->shape[0], 1)));
    UW_TRY(uw_check_form(op, tensors, NORM, uw_vector(NULL, x->dtype, x->shape[1])));
    return uw_check_form(op, tensors, BIAS, uw_vector(NULL, x->dtype, weight->shape[0]));
}

static uw_status infer_heads(uw_tensor *tensors, const double *options) {
    const uw_tensor *frequencies = &tensors[FREQUENCIES];
    if (frequencies->dtype != UW_F64 || frequencies->rank != 1 || frequencies->shape[0] == 0)
        return uw_invalid("frequencies is %s %s; expected f64 [head_dim / 2]",
                          uw_dtype_name(frequencies->dtype), uw_shape_words(frequencies).text);
    if (options[GATED] != 0 || options[F32_OUTPUT] != 0 || tensors[RESIDUAL].dtype)
        return uw_invalid("frequencies is given; expected no gated, f32_output or residual beside it");
    if (!tensors[PLACES].dtype) return uw_invalid("places is absent; expected it beside frequencies");
    if (options[PAGES] < 1 || options[PAGE_SIZE] < 1 || options[PAGES] * options[PAGE_SIZE] > INT32_MAX)
        return uw_invalid("the cache has %g pages of %g; expected from 1 to 2^31 - 1 slots", options[PAGES],
                          options[PAGE_SIZE]);
    if (__builtin_popcount((unsigned)options[PAGE_SIZE]) != 1)
        return uw_invalid("page_size is %g; expected a power of two", options[PAGE_SIZE]);
    int64_t rows = tensors[X].shape[0], n = tensors[WEIGHT].shape[0], head_dim = 2 * frequencies->shape[0];
    int64_t kv_heads = (int64_t)options[KV_HEADS], heads = n / head_dim - 2 * kv_heads;
    if (kv_heads < 1 || heads < 1 || n % head_dim != 0)
        return uw_invalid("weight has %" PRId64 " rows; expected whole heads of %" PRId64
                          ": some for queries, then kv_heads = %" PRId64
                          " (at least 1) for keys and for values",
                          n, head_dim, kv_heads);
    uw_dtype dtype = tensors[X].dtype;
    tensors[Y] = uw_matrix(NULL, dtype, rows, heads * head_dim);
    int64_t cache[] = {(int64_t)options[PAGES], kv_heads, (int64_t)options[PAGE_SIZE], head_dim};
    tensors[KEYS] = tensors[VALUES] = uw_dense(NULL, dtype, 4, cache);
    UW_TRY(uw_check_form(&uw_fused_linear_op.about, tensors, PLACES, uw_matrix(NULL, UW_I32, rows, 2)));
    return uw_check_form(&uw_fused_linear_op.about, tensors, HEAD_NORMS, uw_matrix(NULL, dtype, 2, head_dim));
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    UW_TRY(check_operands(tensors));
    if (tensors[FREQUENCIES].dtype) return infer_heads(tensors, options);
    if (tensors[PLACES].dtype || tensors[HEAD_NORMS].dtype)
        return uw_invalid("frequencies is absent; expected it beside places or head_norms");
    int64_t n = tensors[WEIGHT].shape[0];
    if (options[GATED] != 0 && n % 2 != 0)
        return uw_invalid("weight has %" PRId64 " rows; expected an even number, since it is gated", n);
    tensors[Y] = uw_matrix(NULL, options[F32_OUTPUT] != 0 ? UW_F32 : tensors[X].dtype, tensors[X].shape[0],
                           options[GATED] != 0 ? n / 2 : n);
    tensors[KEYS] = tensors[VALUES] = (uw_tensor){0};
    return uw_check_form(&uw_fused_linear_op.about, tensors, RESIDUAL,
                         uw_matrix(NULL, tensors[X].dtype, tensors[Y].shape[0], tensors[Y].shape[1]));
}

static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = Y; t <= HEAD_NORMS; t++) job->tensors[t] = views[t];
    /* A tensor in another layout may be packed by a kernel just before ours. */
    static const unsigned unpacked[UW_MAX_TENSORS] = {[WEIGHT] = UW_ROWS | UW_ALIGNED,
                                                      [SCALES] = UW_DENSE,
                                                      [NORM] = UW_DENSE | UW_ALIGNED,
                                                      [BIAS] = UW_DENSE,
                                                      [FREQUENCIES] = UW_DENSE};
    for (int t = WEIGHT; t <= FREQUENCIES; t++)
        if (views[t].dtype && !uw_has_layout(&views[t], unpacked[t])) job->options[SETTLED] = 0;
}

/* The later rungs copy weights whose rows are off the 16-byte boundaries. Only many rows of x repay that. */
static bool suits_warps(const uw_job *job) {
    enum { FEW_ROWS = 8, FEW_PRODUCTS_PER_SM = 4096 };
    const uw_tensor *weight = &job->tensors[WEIGHT];
    if (!uw_has_layout(weight, UW_ROWS) || uw_has_layout(weight, UW_ROWS | UW_ALIGNED)) return false;
    int64_t rows = job->tensors[X].shape[0];
    return rows <= FEW_ROWS || uw_count(weight) <= (int64_t)job->gpu.sms * FEW_PRODUCTS_PER_SM / rows;
}

static const uw_rung *choose(const uw_job *job) {
    if (suits_warps(job)) return &uw_fused_linear_warp_per_pair;
    if (uw_applies(&uw_fused_linear_streamed, job)) return &uw_fused_linear_streamed;
    return uw_applies(&uw_fused_linear_tiled, job) ? &uw_fused_linear_tiled : &uw_fused_linear_warp_per_pair;
}

#define OPTIONAL(name, doc)                                                                                  \
    { name, doc, .optional = true, .has_own_dtype = true }

const uw_op_definition uw_fused_linear_op = {
    .about =
        {.name = "fused_linear",
         .family = "llm",
         .doc = "y = scales * (rmsnorm(x) weight^T) + bias, and then SwiGLU, a residual, or RoPE and a cache "
                "append",
         .dtypes = 1 << UW_F16 | 1 << UW_BF16,
         .output_count = 3,
         .tensor_count = 12,
         .tensors = {[Y] = {"y", "[rows, N]; [rows, N / 2] if gated; the queries alone beside frequencies"},
                     [KEYS] = OPTIONAL("keys",
                                       "[pages, kv_heads, page_size, head_dim]; only the rows' slots change"),
                     [VALUES] = OPTIONAL("values", "like keys"),
                     [X] = {"x", "[rows, K]"},
                     [WEIGHT] = {"weight", "[N, K], in x's dtype or in e4m3", .has_own_dtype = true},
                     [SCALES] = OPTIONAL("scales", "f32 [N, 1]"),
                     [NORM] = {"norm", "[K]: x first goes through rmsnorm with this weight",
                               .optional = true},
                     [BIAS] = {"bias", "[N]", .optional = true},
                     [RESIDUAL] = {"residual", "y's shape in x's dtype, added last", .optional = true,
                                   .in_place = true},
                     [FREQUENCIES] =
                         OPTIONAL("frequencies", "f64 [head_dim / 2], in radians a position: the sums are "
                                                 "query, key and value heads, and the first two turn"),
                     [PLACES] =
                         OPTIONAL("places", "i32 [rows, 2]: a position, and a slot in the cache or -1"),
                     [HEAD_NORMS] = {"head_norms",
                                     "[2, head_dim]: rmsnorm's weights for queries and keys, before "
                                     "they turn",
                                     .optional = true}},
         .option_count = 7,
         .options = {[EPS] = {"eps", "of each rmsnorm", UW_OPTION_REAL, 1e-5},
                     [GATED] = {"gated", "y = swish(first half of the sums) * second half",
                                UW_OPTION_FLAG, 0},
                     [F32_OUTPUT] = {"f32_output", "y is f32", UW_OPTION_FLAG, 0},
                     [SETTLED] = {"settled",
                                  "no unfinished work writes weight, scales, norm, bias or frequencies, so "
                                  "they may be read early",
                                  UW_OPTION_FLAG, 0},
                     [PAGES] = {"pages", "of the cache", UW_OPTION_INTEGER, 1},
                     [KV_HEADS] = {"kv_heads", "of the cache", UW_OPTION_INTEGER, 1},
                     [PAGE_SIZE] = {"page_size", "of the cache: a power of two", UW_OPTION_INTEGER, 16}},
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_fused_linear(uw_context *ctx, uw_tensor y, uw_tensor x, const uw_linear_layer *layer,
                          uw_tensor residual) {
    if (!layer) return uw_invalid("fused_linear: layer is NULL; expected its weights");
    uw_tensor tensors[UW_MAX_TENSORS] = {[Y] = y,     [X] = x,     layer->weight, layer->scales,
                                         layer->norm, layer->bias, residual};
    double options[] = {layer->eps, layer->gated, y.dtype == UW_F32, layer->settled, 1, 1, 1};
    return uw_call(ctx, &uw_fused_linear_op.about, tensors, options);
}

uw_status uw_fused_linear_qkv(uw_context *ctx, uw_tensor q, uw_tensor x, const uw_linear_layer *layer,
                              const uw_qkv_heads *heads) {
    if (!layer || !heads)
        return uw_invalid("fused_linear: %s is NULL; expected a struct", layer ? "heads" : "layer");
    if (heads->keys.rank != 4)
        return uw_invalid("fused_linear: keys has rank %d; expected [pages, kv_heads, page_size, head_dim]",
                          heads->keys.rank);
    uw_tensor tensors[] = {q,
                           heads->keys,
                           heads->values,
                           x,
                           layer->weight,
                           layer->scales,
                           layer->norm,
                           layer->bias,
                           {0},
                           heads->frequencies,
                           heads->places,
                           heads->norms};
    const int64_t *cache = heads->keys.shape;
    double options[] = {layer->eps,       layer->gated,     false,           layer->settled,
                        (double)cache[0], (double)cache[1], (double)cache[2]};
    return uw_call(ctx, &uw_fused_linear_op.about, tensors, options);
}
