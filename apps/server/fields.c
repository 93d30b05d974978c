#include "apps/server/fields.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

/* Options that we lack, and the values that ask for nothing. Clients often send those. */
static const struct {
    const char *name, *value;
} neutral_values[] = {{"n", "1"},
                      {"best_of", "1"},
                      {"frequency_penalty", "0"},
                      {"presence_penalty", "0"},
                      {"repeat_penalty", "1"},
                      {"min_p", "0"},
                      {"typical_p", "1"},
                      {"min_tokens", "0"},
                      {"logit_bias", "{}"},
                      {"logprobs", "false"},
                      {"top_logprobs", "0"},
                      {"echo", "false"},
                      {"suffix", "\"\""},
                      {"store", "false"},
                      {"tools", "[]"},
                      {"functions", "[]"},
                      {"tool_calls", "[]"},
                      {"annotations", "[]"},
                      {"modalities", "[\"text\"]"},
                      {"skip_special_tokens", "true"},
                      {"add_generation_prompt", "true"},
                      {"include_obfuscation", "false"},
                      {"continuous_usage_stats", "false"},
                      {"response_format", "{\"type\":\"text\"}"}};

bool bad_field(refusal *no, const char *name, const char *format, ...) {
    char complaint[sizeof no->why.text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    snprintf(no->param, sizeof no->param, "%s", name);
    return refuse_as(no, HTTP_BADREQUEST, no->code, "%s %s", no->param, complaint);
}

json_t *field(const json_t *object, const char *name) {
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

static const char *neutral_value_of(const char *name) {
    for (size_t i = 0; i < sizeof neutral_values / sizeof *neutral_values; i++)
        if (!strcmp(name, neutral_values[i].name)) return neutral_values[i].value;
    return NULL;
}

static bool equals(const json_t *value, const char *text) {
    json_t *other = json_loads(text, JSON_DECODE_ANY, NULL);
    bool both_numbers = json_is_number(value) && json_is_number(other);
    bool is_equal =
        both_numbers ? json_number_value(value) == json_number_value(other) : json_equal(value, other);
    json_decref(other);
    return is_equal;
}

static bool is_listed(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0) names++;
    return *names != NULL;
}

bool check_object(json_t *object, const char *path, const char *const *known, refusal *no) {
    if (!json_is_object(object)) return bad_field(no, *path ? path : "body", "must be an object");
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (json_is_null(value) || is_listed(key, known)) continue;
        const char *neutral = neutral_value_of(key);
        if (neutral && equals(value, neutral)) continue;
        char name[sizeof no->param];
        snprintf(name, sizeof name, "%s%s%s", path, *path ? "." : "", key);
        no->code = "unsupported_parameter";
        return bad_field(no, name, "is not supported%s%s", neutral ? ", except as " : "",
                         neutral ? neutral : "");
    }
    return true;
}

bool read_flag(const json_t *object, const char *name, bool *flag, refusal *no) {
    json_t *value = field(object, name);
    if (value) *flag = json_is_true(value);
    return !value || json_is_boolean(value) || bad_field(no, name, "must be true or false");
}

bool read_count(const json_t *object, const char *name, int least, int *count, refusal *no) {
    json_t *value = field(object, name);
    if (!value) return true;
    if (!json_is_integer(value) || json_integer_value(value) < least || json_integer_value(value) > INT_MAX)
        return bad_field(no, name, "must be a whole number from %d to %d", least, INT_MAX);
    *count = (int)json_integer_value(value);
    return true;
}

bool read_real(const json_t *object, const char *name, double most, float *real, refusal *no) {
    json_t *value = field(object, name);
    if (!value) return true;
    if (!json_is_number(value) || json_number_value(value) < 0 || json_number_value(value) > most)
        return bad_field(no, name, "must be a number from 0 to %g", most);
    *real = (float)json_number_value(value);
    return true;
}
