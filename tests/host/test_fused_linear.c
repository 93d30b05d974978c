/* The fused layer's typed functions refuse what does not fit, and name it. */
#include "tests/host/support.h"

#include <upwarp/llm.h>

#define INVALID(call, words) assert_refused(call, UW_INVALID_ARGUMENT, words)

static const uw_tensor absent;

/* Shapes are checked before pointers, so these need no memory. */
static uw_tensor halves(int rank, const int64_t *shape) { return uw_dense(NULL, UW_BF16, rank, shape); }

static void layers(void **state) {
    (void)state;
    uw_context *ctx = current.ctx;
    uw_tensor x = halves(SHAPE(2, 8)), y = halves(SHAPE(2, 5)), weight = halves(SHAPE(5, 8));
#define LAYER(...) (&(uw_linear_layer){__VA_ARGS__})
    INVALID(uw_fused_linear(ctx, y, x, NULL, absent), "layer is NULL");
    INVALID(uw_fused_linear(ctx, y, halves(SHAPE(8)), LAYER(weight), absent),
            "x has shape [8]; expected [rows, K]");
    INVALID(uw_fused_linear(ctx, y, x, LAYER(uw_transposed(weight)), absent),
            "weight has shape [8, 5]; expected [N, 8]");
    INVALID(uw_fused_linear(ctx, y, x, LAYER(uw_matrix(NULL, UW_E5M2, 5, 8)), absent),
            "weight is e5m2; expected e4m3");
    INVALID(uw_fused_linear(ctx, y, x, LAYER(weight, uw_vector(NULL, UW_F32, 5)), absent),
            "scales has shape [5]");
    INVALID(uw_fused_linear(ctx, y, x, LAYER(weight, .norm = halves(SHAPE(5))), absent),
            "norm has shape [5]");
    INVALID(uw_fused_linear(ctx, y, x, LAYER(weight, .bias = halves(SHAPE(8))), absent),
            "bias has shape [8]");
    INVALID(uw_fused_linear(ctx, y, x, LAYER(weight, .gated = true), absent),
            "5 rows; expected an even number");
    INVALID(uw_fused_linear(ctx, y, x, LAYER(weight), x), "residual has shape [2, 8]; expected [2, 5]");
}

static void heads(void **state) {
    (void)state;
    uw_context *ctx = current.ctx;
    uw_tensor x = halves(SHAPE(2, 8)), q = halves(SHAPE(2, 8)), cache = halves(SHAPE(3, 1, 16, 4));
    const uw_linear_layer *layer = LAYER(halves(SHAPE(16, 8)));
    const uw_qkv_heads good = {cache, cache, uw_vector(NULL, UW_F64, 2), uw_matrix(NULL, UW_I32, 2, 2)};
#define REFUSED_WITH(field, value, words)                                                                    \
    do {                                                                                                     \
        uw_qkv_heads bad = good;                                                                             \
        bad.field = value;                                                                                   \
        INVALID(uw_fused_linear_qkv(ctx, q, x, layer, &bad), words);                                         \
    } while (0)
    INVALID(uw_fused_linear_qkv(ctx, q, x, layer, NULL), "heads is NULL");
    INVALID(uw_fused_linear_qkv(ctx, q, x, LAYER(layer->weight, .gated = true), &good), "expected no gated");
    REFUSED_WITH(keys, absent, "keys has rank 0");
    REFUSED_WITH(keys, halves(SHAPE(0, 1, 16, 4)), "the cache has 0 pages");
    REFUSED_WITH(keys, halves(SHAPE(3, 2, 16, 4)), "weight has 16 rows; expected whole heads of 4");
    REFUSED_WITH(keys, halves(SHAPE(3, 1, 12, 4)), "page_size is 12; expected a power of two");
    REFUSED_WITH(values, halves(SHAPE(4, 1, 16, 4)), "values has shape [4, 1, 16, 4]");
    REFUSED_WITH(frequencies, absent, "frequencies is absent");
    REFUSED_WITH(frequencies, uw_vector(NULL, UW_F32, 2), "frequencies is f32 [2]; expected f64");
    REFUSED_WITH(places, absent, "places is absent");
    REFUSED_WITH(places, uw_vector(NULL, UW_I32, 2), "places has shape [2]; expected [2, 2]");
    REFUSED_WITH(norms, halves(SHAPE(4)), "head_norms has shape [4]; expected [2, 4]");
}

int main(void) {
    const struct CMUnitTest tests[] = {WITH_SESSION(layers), WITH_SESSION(heads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
