/* text_probe MODEL: shows the tests what the engine makes of a model's files. Each line of input is a request
 * in JSON, and each line of output is its answer, or {"error": ...}. Bytes go both ways as Latin-1. */
#include "apps/files/mapped.h"
#include "apps/files/safetensors.h"
#include "apps/llm/config.h"
#include "apps/llm/text/chat.h"

#include <stdlib.h>

static failure why;

static json_t *latin1_of(const void *bytes, size_t length) {
    char *text = malloc(2 * length + 1), *to = text;
    for (const uint8_t *from = bytes; length--; from++) {
        if (*from >= 0x80) *to++ = (char)(0xc0 | *from >> 6);
        *to++ = (char)(*from >= 0x80 ? *from & 0xbf : *from);
    }
    json_t *string = json_stringn(text, to - text);
    free(text);
    return string;
}

static char *bytes_of(const json_t *latin1, size_t *length) {
    const char *from = json_string_value(latin1), *end = from + json_string_length(latin1);
    char *bytes = calloc(end - from + 1, 1);
    for (*length = 0; from < end; from += *from & 0x80 ? 2 : 1)
        bytes[(*length)++] = (char)(*from & 0x80 ? (from[0] & 3) << 6 | (from[1] & 0x3f) : *from);
    return bytes;
}

static json_t *ids_of(bool ok, token_list *tokens) {
    json_t *ids = ok ? json_array() : NULL;
    for (size_t i = 0; ok && i < tokens->count; i++) json_array_append_new(ids, json_integer(tokens->ids[i]));
    free(tokens->ids);
    return ids;
}

static json_t *show_config(const char *folder) {
    model_config c;
    if (!read_model_config(&c, folder, &why)) return NULL;
    json_t *frequencies = json_array(), *stops = json_array();
    for (int i = 0; i < c.head_width / 2; i++)
        json_array_append_new(frequencies, json_real(rope_frequency(&c, i)));
    for (int i = 0; i < c.stop_token_count; i++) json_array_append_new(stops, json_integer(c.stop_tokens[i]));
    return json_pack("{s[iiiiiiii] sf sb so so s[ffif] ss}", "sizes", c.vocabulary, c.width, c.mlp_width,
                     c.layers, c.heads, c.kv_heads, c.head_width, c.context, "epsilon", c.norm_epsilon,
                     "tied", c.tied_embeddings, "frequencies", frequencies, "stops", stops, "sampling",
                     c.temperature, c.top_p, c.top_k, c.repetition_penalty, "unapplied", c.unapplied);
}

static json_t *show_weights(const char *folder) {
    safetensors *file = safetensors_open(folder, &why);
    json_t *all = file ? json_object() : NULL;
    const stored_tensor *t;
    for (size_t i = 0; file && (t = safetensors_at(file, i)); i++) {
        json_t *shape = json_array();
        for (int axis = 0; axis < t->rank; axis++) json_array_append_new(shape, json_integer(t->shape[axis]));
        json_object_set_new(all, t->name,
                            json_pack("[soo]", uw_dtype_name(t->dtype), shape, latin1_of(t->data, t->bytes)));
    }
    safetensors_close(file);
    return all;
}

static json_t *encode(const tokenizer *words, const json_t *request) {
    size_t length;
    char *text = bytes_of(member(request, "text"), &length);
    token_list tokens = {0};
    bool ok = tokenizer_encode(words, text, length, json_is_true(member(request, "frame")), &tokens, &why);
    free(text);
    return ids_of(ok, &tokens);
}

static json_t *decode(const tokenizer *words, const json_t *ids) {
    json_t *pieces = json_array();
    for (size_t i = 0; i < json_array_size(ids); i++) {
        token_text text = tokenizer_text(words, (int32_t)json_integer_value(json_array_get(ids, i)));
        json_array_append_new(pieces, json_pack("[ob]", latin1_of(text.bytes, text.length), text.is_special));
    }
    return pieces;
}

static json_t *encode_chat(const char *folder, const tokenizer *words, const json_t *request) {
    chat_format *format = chat_format_open(folder, &why);
    const json_t *given = member(request, "messages");
    size_t count = json_array_size(given);
    chat_message *messages = calloc(count + 1, sizeof *messages);
    for (size_t i = 0; i < count; i++)
        messages[i] = (chat_message){text_member(json_array_get(given, i), "role"),
                                     text_member(json_array_get(given, i), "content")};
    token_list tokens = {0};
    bool ok =
        format && chat_encode(format, words,
                              (conversation){messages, count, json_is_true(member(request, "no_thinking"))},
                              &tokens, &why);
    free(messages);
    chat_format_close(format);
    return ids_of(ok, &tokens);
}

static json_t *answer(const char *folder, tokenizer **words, const json_t *request) {
    if (member_is(request, "show", "folder")) return json_string(folder);
    if (member_is(request, "show", "config")) return show_config(folder);
    if (member_is(request, "show", "weights")) return show_weights(folder);
    if (!*words) *words = tokenizer_open(folder, &why);
    if (!*words) return NULL;
    if (member(request, "ids")) return decode(*words, member(request, "ids"));
    return member(request, "text") ? encode(*words, request) : encode_chat(folder, *words, request);
}

int main(int argc, char **argv) {
    char *folder = argc == 2 ? find_model(argv[1], &why) : NULL;
    tokenizer *words = NULL;
    for (json_t *request; (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL));) {
        json_t *reply = folder ? answer(folder, &words, request) : NULL;
        if (!reply) reply = json_pack("{so}", "error", latin1_of(why.text, strlen(why.text)));
        json_dumpf(reply, stdout, JSON_ENCODE_ANY);
        putchar('\n');
        json_decref(reply);
        json_decref(request);
    }
    tokenizer_close(words);
    free(folder);
}
