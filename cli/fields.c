#include "cli/fields.h"

const char *text_field(json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

long long number_field(json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

double real_field(json_t *object, const char *name) {
    return json_number_value(json_object_get(object, name));
}

void add_to(json_t *sums, const char *name, long long amount) {
    json_object_set_new(sums, name, json_integer(number_field(sums, name) + amount));
}

void add_counters(json_t *sums, json_t *counters) {
    const char *name;
    json_t *value;
    json_object_foreach(counters, name, value) {
        if (json_is_integer(value)) add_to(sums, name, json_integer_value(value));
    }
}
