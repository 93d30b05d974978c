/* Builds one problem: its shape, its options, the memory layout of its tensors, and its name. */
#include "harness/problem.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define APPEND(buffer, ...) snprintf((buffer) + strlen(buffer), sizeof(buffer) - strlen(buffer), __VA_ARGS__)

enum { GUARD_BYTES = 512 };

typedef enum {
    DENSE,
    OFFSET,
    PADDED,
    ODD_PITCH,
    TRANSPOSED,
    SPACED,
    REVERSED,
    REPEATED,
    CHANNELS_LAST = REPEATED + 2
} view;

const char *const view_names[] = {[DENSE] = "dense",
                                  [OFFSET] = "offset",         /* one element into its buffer */
                                  [PADDED] = "padded",         /* rows with a gap after them, each aligned */
                                  [ODD_PITCH] = "odd_pitch",   /* rows an odd number of elements apart */
                                  [TRANSPOSED] = "transposed", /* the axes in the opposite order in memory */
                                  [SPACED] = "spaced",         /* every other element */
                                  [REVERSED] = "reversed",     /* the first axis runs backwards */
                                  [REPEATED] = "repeated",     /* an input's first axis has stride 0 */
                                  NULL,                        /* `every_view` ends here */
                                  [CHANNELS_LAST] = "channels_last"};

int option_values(const uw_option_info *option) {
    int count = 1;
    while (option->choices && option->choices[count]) count++;
    return option->choices ? count : 2;
}

const char *parse_option(const uw_option_info *option, const char *text, double *value) {
    static const char *const truths[] = {"false", "true", NULL};
    const char *const *words = option->type == UW_OPTION_FLAG ? truths : option->choices;
    for (int i = 0; words && words[i]; i++) {
        *value = i;
        if (strcasecmp(text, words[i]) == 0) return NULL;
    }
    char *end;
    *value = strtod(text, &end);
    bool is_number = end != text && !*end;
    switch (option->type) {
    case UW_OPTION_REAL: return is_number ? NULL : "a number";
    case UW_OPTION_INTEGER: return is_number && *value == floor(*value) ? NULL : "a whole number";
    case UW_OPTION_FLAG: return is_number && (*value == 0 || *value == 1) ? NULL : "true or false";
    default: return "one of its choices";
    }
}

void apply_options(problem *p, const char *text, int *combination) {
    char name[32], value[32];
    for (int used; text && sscanf(text, " %31[^=]=%31s%n", name, value, &used) == 2; text += used) {
        int i = 0;
        while (strcmp(p->op->options[i].name, name) != 0) i++;
        if (strcmp(value, "*") == 0) {
            p->options[i] = *combination % option_values(&p->op->options[i]);
            *combination /= option_values(&p->op->options[i]);
        } else {
            const char *expected = parse_option(&p->op->options[i], value, &p->options[i]);
            assert(!expected);
        }
    }
}

uw_dtype usual_dtype(const uw_op *op) {
    uw_dtype usual = spec_of(op)->usual_dtype;
    return usual ? usual : (uw_dtype)__builtin_ctz(op->dtypes);
}

problem new_problem(const uw_op *op, uw_dtype dtype) {
    problem p = {.spec = spec_of(op), .op = op, .dtype = dtype};
    for (int i = 0; i < op->option_count; i++) { /* a choice that has no default is posed as its first */
        const uw_option_info *option = &op->options[i];
        p.options[i] = option->choices && isnan(option->preset) ? 0 : option->preset;
    }
    if (uw_dtype_size(dtype) == 2) apply_options(&p, p.spec->options_for_halves, &(int){0});
    return p;
}

const char *set_shape(problem *p, const char *text) {
    for (p->rank = 0; *text; p->rank++) {
        if (p->rank > 0 && !strchr("xX,", *text++)) return "lengths joined by x";
        if (!isdigit((unsigned char)*text)) return "lengths joined by x";
        if (p->rank == p->spec->most_rank) return "fewer lengths";
        p->shape[p->rank] = strtoll(text, (char **)&text, 10);
    }
    return p->rank < p->spec->least_rank ? "more lengths" : NULL;
}

/* Outputs have a guard band on both sides. Inputs end with their buffer, where a sanitizer sees a read past
 * it. */
static void lay_out(problem *p, int t, view kind) {
    uw_tensor *tensor = &p->tensors[t];
    bool written = t < p->op->output_count || t == p->in_place;
    bool can_repeat = !written && p->recipes[t].kind != GIVEN;
    int64_t guard = GUARD_BYTES / (int64_t)uw_dtype_size(tensor->dtype), step = kind == SPACED ? 2 : 1,
            reach = 0;
    for (int i = 0; i < tensor->rank; i++) {
        int axis = kind == TRANSPOSED ? i : tensor->rank - 1 - i;
        if (kind == CHANNELS_LAST && axis > 0) axis = i == 0 ? 1 : axis + 1;
        tensor->strides[axis] = kind == REPEATED && axis == 0 && can_repeat ? 0 : step;
        reach += (tensor->shape[axis] - 1) * tensor->strides[axis];
        step *= tensor->shape[axis];
        if (i == 0 && kind == PADDED) step = (step / 16 + 1) * 16;
        if (i == 0 && kind == ODD_PITCH) step = (step + 1) | 1;
    }
    p->starts[t] = (written ? guard : 0) + (kind == OFFSET);
    p->storage_counts[t] = p->starts[t] + (uw_count(tensor) ? reach + 1 : 0) + (written ? guard : 0);
    if (kind == REVERSED && tensor->rank > 0 && uw_count(tensor)) {
        p->starts[t] += (tensor->shape[0] - 1) * tensor->strides[0];
        tensor->strides[0] *= -1;
    }
    recipe *r = &p->recipes[t];
    r->dtype = tensor->dtype;
    r->view = *tensor;
    r->start = p->starts[t];
    r->count = uw_count(tensor);
}

/* The view at the front of a list. The last one in the list goes for all the remaining tensors. */
static view next_view(const char **list) {
    size_t length = strcspn(*list, ",");
    view kind = DENSE;
    while (length && (!view_names[kind] || strncmp(view_names[kind], *list, length) != 0)) kind++;
    if ((*list)[length]) *list += length + 1;
    return kind;
}

/* Such as "f32 min 64x1024x1024 axis1". Options with their usual values are left out. */
static void name_problem(problem *p, const char *views) {
    problem usual = new_problem(p->op, p->dtype);
    snprintf(p->name, sizeof p->name, "%s", uw_dtype_name(p->dtype));
    for (int i = 0; i < p->op->option_count; i++)
        if (p->op->options[i].choices && !(p->spec->omits_usual_choices && p->options[i] == usual.options[i]))
            APPEND(p->name, " %s", p->op->options[i].choices[(int)p->options[i]]);
    for (int i = 0; i < p->rank; i++) APPEND(p->name, "%c%" PRId64, i ? 'x' : ' ', p->shape[i]);
    if (p->rank == 0) APPEND(p->name, " scalar");
    for (int i = 0; i < p->op->option_count; i++) {
        const uw_option_info *option = &p->op->options[i];
        if (option->choices || p->options[i] == usual.options[i] || isnan(p->options[i])) continue;
        if (option->type == UW_OPTION_FLAG)
            APPEND(p->name, " %s%s", p->options[i] != 0 ? "" : "no_", option->name);
        else
            APPEND(p->name, " %s%g", option->name, p->options[i]);
    }
    if (p->flavour) APPEND(p->name, " %s", p->flavour);
    if (views) APPEND(p->name, " %s", views);
    if (p->in_place) APPEND(p->name, " over %s", p->op->tensors[p->in_place].name);
    if (p->from_graph) APPEND(p->name, " from a graph");
}

const char *finish_problem(problem *p, const char *views) {
    for (int t = 0; t < p->op->tensor_count; t++)
        p->recipes[t] = (recipe){t < p->op->output_count ? POISON : UNIFORM, p->dtype, scramble(t + 1), 0, 1};
    p->spec->describe(p);
    if (p->misfit) return p->misfit;
    if (uw_infer(p->op, p->tensors, p->options) != UW_OK) return uw_error_message();
    for (int t = 0; t < p->op->output_count; t++)
        if (p->unwanted >> t & 1) p->tensors[t] = (uw_tensor){0};
    name_problem(p, views);
    if (p->label) snprintf(p->name, sizeof p->name, "%s", p->label);
    if (!views) views = "";
    for (int t = 0; t < p->op->tensor_count; t++) {
        view kind = next_view(&views);
        if (p->tensors[t].dtype != UW_NO_DTYPE) lay_out(p, t, kind);
    }
    if (p->spec->plant) p->spec->plant(p);
    return p->misfit;
}

void reseed_problem(problem *p, uint64_t seed) {
    for (int t = 0; t < p->op->tensor_count; t++) p->recipes[t].seed = scramble(scramble(seed) + t);
}
