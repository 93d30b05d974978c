/* A setting that is absent takes the default of transformers' class for that architecture. */
#include "apps/llm/config.h"

#include "apps/files/mapped.h"

#include <math.h>
#include <upwarp/moe.h>

/* No model comes near these, and they keep products of sizes from overflowing. */
enum { MOST_WIDTH = 1 << 20, MOST_HEADS = 1 << 10, MOST_LAYERS = 1 << 10, MOST_TOKENS = 1 << 24 };

typedef struct {
    const char *name, *class_name;
    bool qkv_bias, qk_norm, has_experts;
    int context, kv_heads, head_width; /* defaults; 0 where one follows from the other sizes */
} architecture;

static const architecture architectures[] = {
    {"llama", "LlamaForCausalLM", .context = 2048},
    {"qwen2", "Qwen2ForCausalLM", .qkv_bias = true, .context = 32768, .kv_heads = 32},
    {"qwen3", "Qwen3ForCausalLM", .qk_norm = true, .context = 32768, .kv_heads = 32, .head_width = 128},
    {"qwen3_moe", "Qwen3MoeForCausalLM", .qk_norm = true, .has_experts = true, .context = 32768,
     .kv_heads = 4},
};

static const architecture *architecture_of(const json_t *root, failure *why) {
    const char *class_name = json_string_value(json_array_get(member(root, "architectures"), 0));
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++)
        if (member_is(root, "model_type", architectures[i].name) &&
            (!class_name || !strcmp(class_name, architectures[i].class_name)))
            return &architectures[i];
    fail(why,
         "the architecture %s (model_type \"%s\") is not supported; expected LlamaForCausalLM, "
         "Qwen2ForCausalLM, Qwen3ForCausalLM or Qwen3MoeForCausalLM",
         class_name ? class_name : "of this model", text_member(root, "model_type"));
    return NULL;
}

/* A `preset` of 0 makes the setting required. */
static bool read_size(const json_t *object, const char *key, int preset, int most, int *size, failure *why) {
    *size = 0;
    if (!member(object, key))
        *size = preset;
    else
        whole_number(member(object, key), 1, most, size);
    if (*size > 0) return true;
    fail(why, "%s %s; expected a whole number from 1 to %d", key,
         member(object, key) ? "is invalid" : "is missing", most);
    return false;
}

static bool read_positive(const json_t *object, const char *key, double preset, double *number,
                          failure *why) {
    *number = member(object, key) ? json_number_value(member(object, key)) : preset;
    return *number > 0 || fail(why, "%s must be a number above 0", key);
}

static bool read_flag(const json_t *object, const char *key, bool *flag, failure *why) {
    const json_t *value = member(object, key);
    *flag = json_is_true(value);
    return !value || json_is_boolean(value) || fail(why, "%s must be true or false", key);
}

static bool read_sizes(model_config *c, const json_t *root, const architecture *kind, failure *why) {
    bool own_kv_heads = kind->kv_heads && !json_object_get(root, "num_key_value_heads");
    if (!read_size(root, "vocab_size", 0, MOST_TOKENS, &c->vocabulary, why) ||
        !read_size(root, "hidden_size", 0, MOST_WIDTH, &c->width, why) ||
        !read_size(root, kind->has_experts ? "moe_intermediate_size" : "intermediate_size", 0, MOST_WIDTH,
                   &c->mlp_width, why) ||
        !read_size(root, "num_hidden_layers", 0, MOST_LAYERS, &c->layers, why) ||
        !read_size(root, "num_attention_heads", 0, MOST_HEADS, &c->heads, why) ||
        !read_size(root, "num_key_value_heads", own_kv_heads ? kind->kv_heads : c->heads, MOST_HEADS,
                   &c->kv_heads, why) ||
        !read_size(root, "head_dim", kind->head_width ? kind->head_width : c->width / c->heads, MOST_HEADS,
                   &c->head_width, why) ||
        !read_size(root, "max_position_embeddings", kind->context, MOST_TOKENS, &c->context, why))
        return false;
    if (c->heads % c->kv_heads)
        return fail(why, "num_attention_heads is %d; expected a multiple of num_key_value_heads, which is %d",
                    c->heads, c->kv_heads);
    return c->head_width % 2 == 0 || fail(why, "head_dim is %d; RoPE needs an even one", c->head_width);
}

/* transformers takes the number of experts under either name. */
static bool read_experts(model_config *c, const json_t *root, failure *why) {
    if (json_array_size(member(root, "mlp_only_layers")) > 0)
        return fail(why, "mlp_only_layers is not supported; expected experts in every layer");
    if (member(root, "decoder_sparse_step") && json_number_value(member(root, "decoder_sparse_step")) != 1)
        return fail(why, "decoder_sparse_step is not supported; expected 1, for experts in every layer");
    const char *count = member(root, "num_local_experts") ? "num_local_experts" : "num_experts";
    if (!read_size(root, count, 0, UW_MOE_MOST_EXPERTS, &c->experts, why)) return false;
    int most = c->experts < UW_MOE_MOST_SLOTS ? c->experts : UW_MOE_MOST_SLOTS;
    return read_size(root, "num_experts_per_tok", 0, most, &c->experts_per_token, why) &&
           read_flag(root, "norm_topk_prob", &c->renormalise, why);
}

static bool refuse_what_we_lack(const json_t *root, failure *why) {
    static const char *const switches[] = {"attention_bias",      "mlp_bias",
                                           "use_sliding_window",  "rope_interleaved",
                                           "quantization_config", "auto_map"};
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++)
        if (member(root, switches[i]) && !json_is_false(member(root, switches[i])))
            return fail(why, "%s is not supported", switches[i]);
    if (member(root, "hidden_act") && !member_is(root, "hidden_act", "silu") &&
        !member_is(root, "hidden_act", "swish"))
        return fail(why, "hidden_act \"%s\" is not supported; expected silu",
                    text_member(root, "hidden_act"));
    size_t i;
    json_t *layer;
    json_array_foreach(member(root, "layer_types"), i, layer) {
        const char *type = json_is_string(layer) ? json_string_value(layer) : "";
        if (strcmp(type, "full_attention") != 0)
            return fail(why, "layer_types \"%s\" is not supported", type);
    }
    return true;
}

/* transformers 4 writes rope_theta and rope_scaling; 5 writes both in rope_parameters. */
static bool read_rope(model_config *config, const json_t *root, failure *why) {
    const json_t *rope =
        member(root, json_object_size(member(root, "rope_scaling")) ? "rope_scaling" : "rope_parameters");
    if (!read_positive(member(rope, "rope_theta") ? rope : root, "rope_theta", 10000, &config->rope_theta,
                       why))
        return false;
    const json_t *share =
        member(member(rope, "partial_rotary_factor") ? rope : root, "partial_rotary_factor");
    if (share && json_number_value(share) != 1) return fail(why, "partial_rotary_factor is not supported");

    const char *type = text_member(rope, member(rope, "rope_type") ? "rope_type" : "type");
    if (!*type || !strcmp(type, "default")) return true;
    if (strcmp(type, "llama3") != 0)
        return fail(why, "the RoPE scaling \"%s\" is not supported; expected llama3 or none", type);
    rope_scaling *s = &config->rope_scaling;
    return read_positive(rope, "factor", 0, &s->factor, why) &&
           read_positive(rope, "low_freq_factor", 0, &s->low_frequency_factor, why) &&
           read_positive(rope, "high_freq_factor", 0, &s->high_frequency_factor, why) &&
           read_size(rope, "original_max_position_embeddings", config->context, MOST_TOKENS,
                     &s->original_context, why);
}

static bool read_network(model_config *config, const json_t *root, failure *why) {
    const architecture *kind = architecture_of(root, why);
    if (!kind) return false;
    config->architecture = kind->name;
    config->qkv_bias = kind->qkv_bias;
    config->qk_norm = kind->qk_norm;
    return read_flag(root, "tie_word_embeddings", &config->tied_embeddings, why) &&
           refuse_what_we_lack(root, why) && read_sizes(config, root, kind, why) &&
           (!kind->has_experts || read_experts(config, root, why)) && read_rope(config, root, why) &&
           read_positive(root, "rms_norm_eps", 1e-6, &config->norm_epsilon, why);
}

/* One id, or a list of them. */
static bool read_stop_tokens(model_config *config, const json_t *ids, failure *why) {
    size_t count = json_is_array(ids) ? json_array_size(ids) : ids != NULL;
    if (count > MAX_STOP_TOKENS)
        return fail(why, "eos_token_id has %zu tokens; expected at most %d", count, MAX_STOP_TOKENS);
    for (size_t i = 0; i < count; i++)
        if (!whole_number(json_is_array(ids) ? json_array_get(ids, i) : ids, 0, INT32_MAX,
                          &config->stop_tokens[i]))
            return fail(why, "eos_token_id must be a token's id, or a list of them");
    config->stop_token_count = (int)count;
    return true;
}

static void note_unapplied(model_config *config, const json_t *root) {
    static const struct {
        const char *key;
        double neutral;
    } settings[] = {{"no_repeat_ngram_size", 0}, {"min_p", 0}, {"typical_p", 1}, {"num_beams", 1}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const json_t *value = member(root, settings[i].key);
        size_t used = strlen(config->unapplied);
        if (value && json_number_value(value) != settings[i].neutral)
            snprintf(config->unapplied + used, sizeof config->unapplied - used, "%s%s", used ? ", " : "",
                     settings[i].key);
    }
}

static bool read_sampling(model_config *config, const json_t *root, failure *why) {
    note_unapplied(config, root);
    bool samples;
    if (!read_positive(root, "repetition_penalty", 1, &config->repetition_penalty, why) ||
        !read_flag(root, "do_sample", &samples, why))
        return false;
    if (!samples) return true;
    if (member(root, "top_k") && !whole_number(member(root, "top_k"), 0, INT32_MAX, &config->top_k))
        return fail(why, "top_k must be a whole number from 0");
    return read_positive(root, "temperature", 1, &config->temperature, why) &&
           read_positive(root, "top_p", 1, &config->top_p, why) &&
           (config->top_p <= 1 || fail(why, "top_p must be at most 1"));
}

static bool read_generation(model_config *config, const json_t *root, const json_t *generation,
                            failure *why) {
    const json_t *stops = member(member(generation, "eos_token_id") ? generation : root, "eos_token_id");
    return read_stop_tokens(config, stops, why) && read_sampling(config, generation, why);
}

bool read_model_config(model_config *config, const char *folder, failure *why) {
    static const char NETWORK[] = "config.json", GENERATION[] = "generation_config.json";
    *config = (model_config){.top_p = 1};
    json_t *root = read_json_object(folder, NETWORK, false, why);
    json_t *generation = root ? read_json_object(folder, GENERATION, true, why) : NULL;
    bool ok = generation &&
              (read_network(config, root, why) || fail_in(why, path_in(folder, NETWORK).text)) &&
              (read_generation(config, root, generation, why) ||
               fail_in(why, path_in(folder, json_object_size(generation) ? GENERATION : NETWORK).text));
    json_decref(root);
    json_decref(generation);
    return ok;
}

/* Llama 3 keeps the pairs that turn often within the original context, slows those that turn seldom by
 * `factor`, and blends the two in between. */
double rope_frequency(const model_config *config, int i) {
    double frequency = pow(config->rope_theta, -2.0 * i / config->head_width);
    rope_scaling s = config->rope_scaling;
    double turns = s.original_context * frequency / (2 * M_PI);
    if (s.factor == 0 || turns >= s.high_frequency_factor) return frequency;
    if (turns <= s.low_frequency_factor) return frequency / s.factor;
    double kept = (turns - s.low_frequency_factor) / (s.high_frequency_factor - s.low_frequency_factor);
    return frequency * (kept + (1 - kept) / s.factor);
}
