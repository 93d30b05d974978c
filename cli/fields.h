/* The fields of the JSON objects in which commands keep their reports. */
#pragma once

#include <jansson.h>

/* A field that is absent reads as "" or 0. */
const char *text_field(json_t *object, const char *name);
long long number_field(json_t *object, const char *name);
double real_field(json_t *object, const char *name);

/* Adds to one whole-number field, or to each that `counters` has. */
void add_to(json_t *sums, const char *name, long long amount);
void add_counters(json_t *sums, json_t *counters);

static inline const char *plural(long long count, const char *ending) { return count == 1 ? "" : ending; }
