/* Attention, and its gradient. */
#ifndef UPWARP_ATTENTION_H
#define UPWARP_ATTENTION_H

#include "context.h"
#include "tensor.h"

/** A rule, built into the kernels, for which keys a query sees. */
typedef enum {
    UW_PATTERN_ALL,
    UW_PATTERN_CHUNKS /**< the keys in the same run of `block_size` positions as the query */
} uw_attention_pattern;

/** How scores are scaled, and which keys a query sees: those that every rule here allows. All zeros is plain
 * attention. Query i of m stands at position i + n - m among its n keys, so the last meets the last. */
typedef struct {
    bool has_scale; /**< otherwise, or if `scale` is NaN, it is 1 / sqrt(size) */
    double scale;
    bool causal;    /**< no key after the query's position */
    bool top_left;  /**< query i stands at position i, as with PyTorch's `is_causal` */
    int64_t window; /**< if not 0, only keys less than this far from the query's position */
    uw_attention_pattern pattern;
    int64_t block_size; /**< of `block_mask` and `pattern`: a power of two, or 0 for 128 */

    /** Optional, and broadcast to [batch, heads, queries, keys]. In bool, true lets a query see a key. In f32
     * or q's dtype, it is added to the scaled scores. */
    uw_tensor mask;

    /** Optional bool, broadcast to [batch, heads, queries / block_size, keys / block_size], rounded up. The
     * kernels skip the work of the blocks that are false. */
    uw_tensor block_mask;

    /** Optional i32 [sequences + 1], or [2, sequences + 1] for queries and keys apart. It cuts a batch of 1
     * into sequences, each of which attends to itself alone. Rows outside them all see nothing and reach
     * nothing. Offsets that fall or leave their tensor are clamped, and reported by uw_context_check. It
     * excludes `mask` and `block_mask`. */
    uw_tensor offsets;
} uw_attention_options;

/** o = softmax(scale q k^T + mask) v, in memory that is linear in the lengths.
 *
 * q is [batch, heads, queries, size], k is [batch, kv_heads, keys, size], v is [batch, kv_heads, keys,
 * value_size] and o is [batch, heads, queries, value_size], all in f32, f16 or bf16. Each run of heads /
 * kv_heads heads shares a head of k and v. Sizes go up to 256, lengths up to 2^28, and scaled scores up to
 * 2^26. Views whose rows are contiguous and start on 16 bytes are not copied, whatever the order of their
 * other axes.
 *
 * lse is optional: f32 [batch, heads, queries], the natural logarithm of each softmax's denominator. A query
 * that sees no key gets zeros, and an lse of -infinity. A NaN in a hidden key has no effect. One in a hidden
 * value of the same sequence may spread, since it is multiplied by zero. `options` may be NULL. */
UW_API uw_status uw_attention(uw_context *ctx, uw_tensor o, uw_tensor lse, uw_tensor q, uw_tensor k,
                              uw_tensor v, const uw_attention_options *options);

/** The gradients of uw_attention, from the gradient `d_o` of its output, its two outputs, and the inputs and
 * options that it was given. A mask gets no gradient. Rows that see nothing, or that nothing sees, get zeros.
 *
 * The weights are recomputed from lse, so the workspace is linear in the lengths. With an additive mask it
 * also holds a copy of `d_o`, and rows whose lse is beyond 2^15 in magnitude take one more product, as those
 * do that the mask fills with the lowest float. A NaN in a hidden row of the same sequence may spread. If
 * offsets fall, the gradients are unspecified. */
UW_API uw_status uw_attention_backward(uw_context *ctx, uw_tensor dq, uw_tensor dk, uw_tensor dv,
                                       uw_tensor d_o, uw_tensor o, uw_tensor lse, uw_tensor q, uw_tensor k,
                                       uw_tensor v, const uw_attention_options *options);

#endif
