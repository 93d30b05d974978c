/* A mixture of experts: each token goes through the few feed-forward networks that a router picks for it. */
#ifndef UPWARP_MOE_H
#define UPWARP_MOE_H

#include "context.h"
#include "op.h"
#include "tensor.h"

enum { UW_MOE_MOST_EXPERTS = 1024, UW_MOE_MOST_SLOTS = 32, UW_MOE_ROW_MULTIPLE = 16 };

typedef enum { UW_SCORE_SOFTMAX, UW_SCORE_SIGMOID } uw_scoring;

/** A token takes the experts with its `top_k` greatest logits, greatest first. Of equal logits the lower
 * expert counts as the greater, and NaN is the greatest. Their scores are the weights of their outputs. */
typedef struct {
    uw_tensor logits; /**< [tokens, experts] in f32, f16 or bf16 */
    int top_k;
    uw_scoring scoring;
    bool renormalise; /**< a token's weights are divided by their sum, so its other logits have no effect */

    /** Optional i32 [tokens, slots], in place of the top k: each token's experts, with -1 for an empty slot.
     * One that is out of range or repeated counts as empty, and uw_context_check reports it. */
    uw_tensor given;
    int64_t most_pairs; /**< if not 0, `given` fills at most this many slots, which makes `pre` smaller */

    /** Token rounding, for training: if not 0, each expert's count of tokens moves to the nearest multiple of
     * this, which is at most 1024. Halves go up, but never past the number of tokens. The expert drops the
     * tokens whose score for it is lowest, or gains the others whose score is highest; the earlier token wins
     * a tie. So a token's output depends on the other tokens, and is zero if it is left with no expert.
     * There are min(experts, 32) slots, and a token gains no more experts than fit after its top k. */
    int round_to;
} uw_router;

/** Expert e is down[e] (swish(gate) * up), where gate and up are the halves of gate_up[e] x. */
typedef struct {
    uw_tensor gate_up;                     /**< [experts, 2 * hidden, width], in x's dtype or in e4m3 */
    uw_tensor down;                        /**< [experts, width, hidden], in gate_up's dtype */
    uw_tensor gate_up_scales, down_scales; /**< for e4m3: f32, one for each 128 x 128 of each matrix */

    /** For e4m3 experts and bf16 tokens, with a width and a hidden size that are multiples of 16: the input
     * of each product is rounded to e4m3 as by uw_quantize with UW_PER_GROUP. Otherwise the weights are
     * widened. */
    bool fp8_products;
} uw_experts;

/** What a backward pass needs beside the inputs. Each may be absent. */
typedef struct {
    /** [rows, 2 * hidden]: gate and up for each pair of a token and an expert, by expert and then by token.
     * Each expert's rows are padded with zeros to a multiple of 16, and zeros follow the last.
     * uw_infer gives the number of rows. */
    uw_tensor pre;
    uw_tensor chosen;  /**< i32 [tokens, slots]: the experts, or -1 */
    uw_tensor weights; /**< f32 [tokens, slots] */
} uw_moe_saved;

/** y = the weighted sum of each token's experts. `x` and `y` are [tokens, width] in f16 or bf16, and `saved`
 * may be NULL. Only `round_to` drops tokens. Each product's results are rounded to x's dtype. Tensor cores
 * need a width and a hidden size that are multiples of 8, or of 16 for e4m3. There may be up to 2^30 slots in
 * all.
 */
UW_API uw_status uw_moe(uw_context *ctx, uw_tensor y, const uw_moe_saved *saved, uw_tensor x,
                        const uw_router *router, const uw_experts *experts);

/** Each has the shape and dtype of what it is the gradient of. One that is absent is not computed. */
typedef struct {
    uw_tensor x, logits, gate_up, down;
} uw_moe_gradients;

/** The gradients of uw_moe, given `dy`, that call's `saved` pre and chosen, and its other arguments. The
 * experts have x's dtype. The choice of experts counts as fixed, and an expert with no tokens gets zeros. */
UW_API uw_status uw_moe_backward(uw_context *ctx, const uw_moe_gradients *gradients, uw_tensor dy,
                                 const uw_moe_saved *saved, uw_tensor x, const uw_router *router,
                                 const uw_experts *experts);

#endif
