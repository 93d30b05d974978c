/* The steps of a language model's inference. */
#ifndef UPWARP_LLM_H
#define UPWARP_LLM_H

#include "context.h"
#include "op.h"
#include "tensor.h"

/** How each row is sampled. These are vectors in GPU memory with an element for each row, so that one graph
 * serves every step. Any may be absent. */
typedef struct {
    uw_tensor temperature; /**< f32. A row is greedy unless its temperature is above 0. Absent: greedy */
    uw_tensor top_k;       /**< i32. Keeps the k greatest logits, if k is above 0 */
    uw_tensor top_p;    /**< f32. Then keeps the fewest greatest whose share of those reaches p, if p < 1 */
    uw_tensor seed;     /**< i64. Absent: 0 */
    uw_tensor position; /**< i32: which draw of that seed this is. Absent: 0 */

    /** f32. If finite and above 0, it first divides the positive logits of the tokens that the next two name,
     * and multiplies the negative ones. The workspace then also holds a copy of the logits */
    uw_tensor repetition_penalty;
    uw_tensor latest; /**< i32: a token, such as one that the host has yet to see. Any other number is none */
    uw_tensor seen;   /**< i32 [rows, ceil(vocabulary / 32)]: token t is bit t % 32 of word t / 32 */
} uw_sampling;

/** Picks one of the `tokens` (i32, [rows]) for each row of `logits` (f32, f16 or bf16, [rows, vocabulary]).
 * A greedy row takes its first greatest logit. Any other draws from softmax(logits / temperature) over the
 * logits that are kept. A row's token depends on its own logits and parameters alone. Of equal logits the
 * lower token counts as the greater, and NaN is the greatest. The workspace is 24 bytes for each 512 logits.
 */
UW_API uw_status uw_sample(uw_context *ctx, uw_tensor tokens, uw_tensor logits, uw_sampling how);

/** A layer of a model, with the steps around its product that one launch can also do. */
typedef struct {
    uw_tensor weight; /**< [N, K], in x's dtype or in e4m3 */
    uw_tensor scales; /**< optional f32 [N, 1], as uw_quantize gives for each row */
    uw_tensor norm;   /**< optional [K]: x first goes through uw_rmsnorm with this weight and `eps` */
    uw_tensor bias;   /**< optional [N] */
    double eps;
    bool gated;   /**< the output is swish(first half of the sums) * second half, and N / 2 wide */
    bool settled; /**< no unfinished work writes these tensors, or `frequencies`, so they may be read early */
} uw_linear_layer;

/** y = scales * (x weight^T) + bias + residual, for the few rows of a decoding step: uw_gemm is faster for
 * hundreds. `x` is [rows, K] in f16 or bf16, and `y` has that dtype or f32. `residual` has x's dtype, may be
 * absent and may be `y`. Each length is at most 2^29. */
UW_API uw_status uw_fused_linear(uw_context *ctx, uw_tensor y, uw_tensor x, const uw_linear_layer *layer,
                                 uw_tensor residual);

/** What turns a layer's sums into attention's inputs. */
typedef struct {
    uw_tensor keys,
        values; /**< the cache: [pages, kv_heads, page_size, head_dim]; page_size is a power of two */
    uw_tensor frequencies; /**< f64 [head_dim / 2]: radians a position for elements i and i + head_dim / 2 */
    uw_tensor places; /**< i32 [rows, 2]: each row's position, and its slot (page * page_size + row) or -1 */
    uw_tensor norms;  /**< optional [2, head_dim]: uw_rmsnorm's weights for each query and key, before RoPE */
} uw_qkv_heads;

/** uw_fused_linear for a weight that stacks the query, key and value heads. Queries and keys get RoPE. The
 * queries go to `q`, which is [rows, heads * head_dim], and the rest to their slots in the cache, which must
 * differ. A slot out of range is skipped, and uw_context_check reports it. */
UW_API uw_status uw_fused_linear_qkv(uw_context *ctx, uw_tensor q, uw_tensor x, const uw_linear_layer *layer,
                                     const uw_qkv_heads *heads);

#endif
