/* The harness and the binding go through uw_call, so they cannot see a typed function put an argument in the
 * wrong place. Here the linker diverts uw_call to a spy, and each tensor's data is the name that it should
 * arrive under. */
#include "support.h"

#include <upwarp.h>

#define T(name) named(#name)
#define NOTE(...) snprintf(received + strlen(received), sizeof received - strlen(received), __VA_ARGS__)

/* `expected` has the op, each tensor that arrives under another name, and each option off its default. */
#define assert_forwards(function, expected, ...)                                                             \
    assert_received(function(NULL, __VA_ARGS__), #function, expected)

static char received[512];
static int yet_to_arrive;

static uw_tensor named(const char *name) {
    yet_to_arrive++;
    return uw_dense((void *)name, UW_F32, SHAPE(5, 6, 7, 8));
}

uw_status __wrap_uw_call(uw_context *ctx, const uw_op *op, const uw_tensor *tensors, const double *options) {
    (void)ctx;
    received[0] = 0;
    NOTE("%s", op->name);
    for (int i = 0; i < op->tensor_count; i++) {
        if (!tensors[i].dtype) continue;
        if (strcmp(tensors[i].data, op->tensors[i].name) == 0)
            yet_to_arrive--;
        else
            NOTE(" %s=%s", op->tensors[i].name, (const char *)tensors[i].data);
    }
    for (int i = 0; options && i < op->option_count; i++) {
        const uw_option_info *option = &op->options[i];
        if (options[i] == option->preset || (isnan(options[i]) && isnan(option->preset))) continue;
        if (option->type == UW_OPTION_CHOICE)
            NOTE(" %s=%s", option->name, option->choices[(int)options[i]]);
        else
            NOTE(" %s=%g", option->name, options[i]);
    }
    return UW_OK;
}

static void assert_received(uw_status status, const char *function, const char *expected) {
    int lost = yet_to_arrive;
    yet_to_arrive = 0;
    if (status != UW_OK) fail_msg("%s: %s", function, uw_error_message());
    if (strcmp(received, expected) != 0) fail_msg("%s gave \"%s\", not \"%s\"", function, received, expected);
    if (lost) fail_msg("%s lost %d tensors", function, lost);
}

static void basics(void **state) {
    (void)state;
    assert_forwards(uw_add, "add alpha=2", T(y), T(a), T(b), 2);
    assert_forwards(uw_transpose, "transpose", T(y), T(x));
}

static void patterns(void **state) {
    (void)state;
    assert_forwards(uw_reduce, "reduce kind=argmax axis=2 keepdim=1", T(y), T(x), UW_ARGMAX, 2);
    assert_forwards(uw_reduce, "reduce kind=mean keepdim=1", T(y), T(x), UW_MEAN, UW_ALL_AXES);
    assert_forwards(uw_scan, "scan kind=prod axis=2 exclusive=1", T(y), T(x), UW_PROD, 2, true);
    assert_forwards(uw_compact, "compact", T(y), T(count), T(x), T(mask));
    assert_forwards(uw_histogram, "histogram bins=1680 low=2 high=3", T(counts), T(x), 2, 3);
    assert_forwards(uw_filter1d, "filter1d border=reflect", T(y), T(x), T(weights), UW_BORDER_REFLECT);
    assert_forwards(uw_filter2d, "filter2d border=replicate", T(y), T(x), T(weights), UW_BORDER_REPLICATE);
    assert_forwards(uw_grayscale, "grayscale", T(y), T(x));
    assert_forwards(uw_stencil, "stencil steps=3", T(y), T(x), T(weights), 3);
    assert_forwards(uw_sort, "sort axis=2 descending=1", T(y), T(y_values), T(x), 2, true);
    assert_forwards(uw_sort_pairs, "sort axis=2 descending=1", T(y), T(y_values), T(x), T(values), 2, true);
    assert_forwards(uw_merge, "merge descending=1", T(y), T(a), T(b), true);
    assert_forwards(uw_merge_pairs, "merge descending=1", T(y), T(y_values), T(a), T(b), T(a_values),
                    T(b_values), true);
    assert_forwards(uw_topk, "topk k=3 axis=2 largest=0", T(y), T(indices), T(x), 3, 2, false);
    assert_forwards(uw_spmv, "spmv", T(y),
                    (uw_csr){.values = T(values), .offsets = T(offsets), .columns = T(columns)}, T(x));
    assert_forwards(uw_bfs, "bfs source=3 symmetric=1", T(levels),
                    (uw_graph){.offsets = T(offsets), .columns = T(columns), .symmetric = true}, 3);
    assert_forwards(uw_bfs_each, "bfs", T(levels),
                    (uw_graph){T(offsets), T(columns), T(in_offsets), T(in_columns), false}, T(sources));
}

static void linear_algebra(void **state) {
    (void)state;
    assert_forwards(uw_gemm, "gemm alpha=2 beta=3", T(d), T(a), T(b), T(c), 2, 3);
    assert_forwards(uw_gemm_fused, "gemm alpha=2 beta=3 activation=gelu_tanh precision=split", T(d), T(a),
                    T(b), T(c), 2, 3, UW_FUSED_GELU_TANH, UW_PRECISION_SPLIT);
    assert_forwards(uw_gemm_fp8, "gemm_fp8", T(d), T(a), T(b), T(scale_a), T(scale_b));
    assert_forwards(uw_grouped_gemm, "grouped_gemm", T(d), T(a), T(b), T(scale_a), T(scale_b), T(sizes));
    assert_forwards(uw_trmm, "trmm a_part=upper b_part=lower", T(d), T(a), T(b), UW_UPPER, UW_LOWER);
    assert_forwards(uw_symm, "symm upper=1", T(d), T(a), T(b), true);
    assert_forwards(uw_solve, "solve", T(x), T(info), T(a), T(b));
    assert_forwards(uw_inverse, "inverse", T(x), T(info), T(a));
    assert_forwards(uw_gemv, "gemv alpha=2 beta=3", T(y), T(a), T(x), T(scales), T(c), 2, 3);
    assert_forwards(uw_dgmm, "dgmm side=right", T(y), T(a), T(d), UW_RIGHT);
    assert_forwards(uw_quantize, "quantize per=block scale=2", T(y), T(scales), T(x), UW_PER_BLOCK, 2);
}

static void rows(void **state) {
    (void)state;
    assert_forwards(uw_softmax, "softmax axis=2", T(y), T(x), 2);
    assert_forwards(uw_log_softmax, "softmax axis=2 log=1", T(y), T(x), 2);
    assert_forwards(uw_masked_softmax, "softmax axis=2 log=1 scale=3", T(y), T(x), T(mask), 2, 3, true);
    assert_forwards(uw_softmax_backward, "softmax_backward axis=2 log=1 scale=3", T(dx), T(dy), T(y), 2, 3,
                    true);
    assert_forwards(uw_layernorm, "layernorm axes=2 eps=3", T(y), T(x), T(weight), T(bias), 2, 3);
    assert_forwards(uw_add_layernorm, "layernorm axes=2 eps=3", T(y), T(sum), T(mean), T(rstd), T(x),
                    T(weight), T(bias), T(residual), 2, 3);
    assert_forwards(uw_layernorm_backward, "layernorm_backward axes=2", T(dx), T(dweight), T(dbias), T(dy),
                    T(x), T(mean), T(rstd), T(weight), T(dsum), 2);
    assert_forwards(uw_rmsnorm, "rmsnorm axes=2 eps=3", T(y), T(x), T(weight), 2, 3);
    assert_forwards(uw_add_rmsnorm, "rmsnorm axes=2 eps=3", T(y), T(sum), T(rstd), T(x), T(weight),
                    T(residual), 2, 3);
    assert_forwards(uw_rmsnorm_backward, "rmsnorm_backward axes=2", T(dx), T(dweight), T(dy), T(x), T(rstd),
                    T(weight), T(dsum), 2);
    assert_forwards(uw_normalize, "normalize norm=l1 axis=2 eps=3", T(y), T(x), UW_NORM_L1, 2, 3);
    assert_forwards(uw_normalize_backward, "normalize_backward norm=frobenius axis=2 eps=3", T(dx), T(dy),
                    T(x), UW_NORM_FROBENIUS, 2, 3);
}

static void losses(void **state) {
    (void)state;
    uw_loss_options options = {.kind = UW_LOSS_TRIPLET,
                               .reduction = UW_LOSS_SUM,
                               .axis = 2,
                               .margin = 3,
                               .delta = 4,
                               .eps = 5,
                               .log_target = true,
                               .ignore_index = 6,
                               .label_smoothing = 7};
    assert_forwards(uw_loss,
                    "loss kind=triplet reduction=sum axis=2 margin=3 delta=4 eps=5 log_target=1 "
                    "ignore_index=6 label_smoothing=7",
                    T(y), T(x), T(target), T(negative), T(labels), options);
    assert_forwards(uw_loss_backward, "loss_backward kind=kl", T(dx), T(dtarget), T(dnegative), T(x),
                    T(target), T(negative), T(labels), T(dy), uw_loss_defaults(UW_LOSS_KL));
    assert_forwards(uw_cross_entropy_with_gradient, "loss_backward kind=cross_entropy", T(dx), T(y), T(x),
                    T(labels), uw_loss_defaults(UW_LOSS_MSE));
}

static void elementwise(void **state) {
    (void)state;
    assert_forwards(uw_activation, "activation kind=elu alpha=2", T(y), T(x), UW_ACTIVATION_ELU, 2);
    assert_forwards(uw_activation_backward, "activation_backward kind=softplus alpha=2", T(dx), T(dy), T(x),
                    UW_ACTIVATION_SOFTPLUS, 2);
    assert_forwards(uw_swiglu, "activation kind=swiglu", T(y), T(x), T(up));
    assert_forwards(uw_swiglu_backward, "activation_backward kind=swiglu", T(dx), T(dup), T(dy), T(x), T(up));
    assert_forwards(uw_lstm_cell, "lstm_cell", T(h), T(next_c), T(summed), T(gates), T(c), T(hidden_gates),
                    T(bias));
    assert_forwards(uw_lstm_cell_backward, "lstm_cell_backward", T(dgates), T(dc), T(gates), T(c), T(dh),
                    T(dnext_c));
    assert_forwards(uw_optimizer_step,
                    "optimizer next_weight=weight next_moment1=moment1 next_moment2=moment2 next_step=step "
                    "kind=adamw lr=2 weight_decay=3 momentum=4 nesterov=1 beta1=5 beta2=6 eps=7",
                    T(weight), T(gradient),
                    &(uw_optimizer_state){T(moment1), T(moment2), T(step), T(lr_scale)},
                    (uw_optimizer_options){UW_ADAMW, 2, 3, 4, true, 5, 6, 7});
}

static void images(void **state) {
    (void)state;
    uw_pool_window window = {.kernel = {3, 4}, .stride = {5, 6}, .padding = {7, 8}, .dilation = {9, 10}};
    assert_forwards(uw_max_pool2d,
                    "pool2d stride_h=5 stride_w=6 padding_h=7 padding_w=8 dilation_h=9 dilation_w=10 "
                    "kernel_h=3 kernel_w=4",
                    T(y), T(indices), T(x), window);
    window = (uw_pool_window){.kernel = {2, 2}, .ceil_mode = true};
    assert_forwards(uw_max_pool2d_backward, "pool2d_backward x=dy stride_h=2 stride_w=2 ceil_mode=1", T(dx),
                    T(dy), T(indices), window);
    window = (uw_pool_window){.kernel = {2, 2}, .exclude_padding = true};
    assert_forwards(uw_avg_pool2d, "pool2d stride_h=2 stride_w=2 mode=avg count_include_pad=0", T(y), T(x),
                    window);
    window = (uw_pool_window){.kernel = {2, 2}, .divisor = 3};
    assert_forwards(uw_avg_pool2d_backward,
                    "pool2d_backward x=dy stride_h=2 stride_w=2 mode=avg divisor_override=3", T(dx), T(dy),
                    window);
    assert_forwards(
        uw_batchnorm,
        "batchnorm new_running_mean=running_mean new_running_var=running_var training=1 momentum=2 eps=3",
        T(y), T(mean), T(inv_std), T(x),
        &(uw_batchnorm_layer){T(weight), T(bias), T(running_mean), T(running_var), 2, 3, true});
    assert_forwards(uw_batchnorm_backward, "batchnorm_backward training=1", T(dx), T(dweight), T(dbias),
                    T(dy), T(x), T(mean), T(inv_std), T(weight), true);
    assert_forwards(uw_conv2d,
                    "conv2d stride_h=2 stride_w=3 padding_h=4 padding_w=5 dilation_h=6 dilation_w=7 groups=8",
                    T(y), T(x), T(weight), T(bias), (uw_conv2d_options){{2, 3}, {4, 5}, {6, 7}, 8});
    assert_forwards(uw_conv2d_backward, "conv2d_backward groups=2", T(dx), T(dweight), T(dbias), T(dy), T(x),
                    T(weight), (uw_conv2d_options){{1, 1}, {0, 0}, {1, 1}, 2});
}

static void tokens(void **state) {
    (void)state;
    assert_forwards(uw_rope,
                    "rope pairing=interleaved base=2 rotary_dim=3 scaling=llama3 factor=4 low_freq_factor=5 "
                    "high_freq_factor=6 original_length=7",
                    T(y), T(x), T(positions),
                    (uw_rope_options){UW_ROPE_INTERLEAVED, UW_ROPE_LLAMA3, 2, 3, 4, 5, 6, 7});
    assert_forwards(uw_rope_backward, "rope_backward pairing=halves", T(dx), T(dy), T(positions),
                    uw_rope_defaults(UW_ROPE_HALVES));
    assert_forwards(uw_embedding, "embedding", T(y), T(weight), T(indices));
    assert_forwards(uw_embedding_backward, "embedding_backward num_embeddings=5 padding_idx=2", T(dweight),
                    T(dy), T(indices), &(int64_t){2});
    assert_forwards(uw_sample, "sample", T(tokens), T(logits),
                    (uw_sampling){T(temperature), T(top_k), T(top_p), T(seed), T(position),
                                  T(repetition_penalty), T(latest), T(seen)});
}

static void attention(void **state) {
    (void)state;
    assert_forwards(uw_attention, "attention scale=2 causal=1 window=3 pattern=chunks block_size=4", T(o),
                    T(lse), T(q), T(k), T(v),
                    &(uw_attention_options){true, 2, true, false, 3, UW_PATTERN_CHUNKS, 4, T(mask),
                                            T(block_mask), T(offsets)});
    assert_forwards(uw_attention_backward, "attention_backward top_left=1", T(dq), T(dk), T(dv), T(d_o), T(o),
                    T(lse), T(q), T(k), T(v), &(uw_attention_options){.top_left = true});
    assert_forwards(uw_paged_attention, "paged_attention new_k_cache=k_cache new_v_cache=v_cache scale=2",
                    T(out), T(lse), T(q), T(k), T(v),
                    &(uw_paged_batch){T(k_cache), T(v_cache), T(page_table), T(lengths), T(query_starts)}, 2);
    assert_forwards(uw_mla, "mla value_size=8 scale=2", T(out), T(lse), T(q), T(cache), T(page_table),
                    T(lengths), 2);
    assert_forwards(uw_sparse_attention, "sparse_attention value_size=7 scale=2", T(out), T(lse), T(q),
                    T(keys), T(indices), T(page_table), 2);
    assert_forwards(uw_indexer, "indexer k=2 causal=0", T(scores), T(indices), T(q), T(weights),
                    &(uw_indexer_cache){T(keys), T(key_scales), T(page_table), T(lengths)}, 2, false);
}

static void layers_of_language_models(void **state) {
    (void)state;
    assert_forwards(uw_fused_linear, "fused_linear eps=2 gated=1 f32_output=1 page_size=1", T(y), T(x),
                    &(uw_linear_layer){T(weight), T(scales), T(norm), T(bias), .eps = 2, .gated = true},
                    T(residual));
    assert_forwards(uw_fused_linear_qkv, "fused_linear eps=2 settled=1 pages=5 kv_heads=6 page_size=7", T(y),
                    T(x),
                    &(uw_linear_layer){T(weight), T(scales), T(norm), T(bias), .eps = 2, .settled = true},
                    &(uw_qkv_heads){T(keys), T(values), T(frequencies), T(places), T(head_norms)});
    assert_forwards(uw_moe,
                    "moe top_k=2 scoring=sigmoid renormalise=0 most_pairs=3 fp8_products=1 round_to=4", T(y),
                    &(uw_moe_saved){T(pre), T(chosen), T(weights)}, T(x),
                    &(uw_router){T(logits), 2, UW_SCORE_SIGMOID, false, T(given), 3, 4},
                    &(uw_experts){T(gate_up), T(down), T(gate_up_scales), T(down_scales), true});
    assert_forwards(uw_moe_backward, "moe_backward scoring=sigmoid renormalise=0",
                    &(uw_moe_gradients){T(dx), T(d_logits), T(d_gate_up), T(d_down)}, T(dy),
                    &(uw_moe_saved){.pre = T(pre), .chosen = T(chosen)}, T(x),
                    &(uw_router){T(logits), .scoring = UW_SCORE_SIGMOID},
                    &(uw_experts){.gate_up = T(gate_up), .down = T(down)});
}

static void science(void **state) {
    (void)state;
    assert_forwards(uw_nudft_forward, "nudft direction=forward", T(y), T(x), T(k));
    assert_forwards(uw_nudft_adjoint, "nudft planes=5 rows=6 columns=7", T(y), T(x), T(k));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(basics),         cmocka_unit_test(patterns),
        cmocka_unit_test(linear_algebra), cmocka_unit_test(rows),
        cmocka_unit_test(losses),         cmocka_unit_test(elementwise),
        cmocka_unit_test(images),         cmocka_unit_test(tokens),
        cmocka_unit_test(attention),      cmocka_unit_test(layers_of_language_models),
        cmocka_unit_test(science)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
