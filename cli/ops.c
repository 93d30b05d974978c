#include "cli/ops.h"

#include "cli/fields.h"
#include "cli/sim_report.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_OWN_FLAGS = 16 };

/* Beyond these the simulator would take many minutes. */
#define MOST_SIMULATED_BYTES 0x1p28
#define MOST_SIMULATED_FLOPS 0x1p33

const uw_op *pick_op(const char *name) {
    const char *names[MAX_OPS + 1] = {0};
    for (int i = 0; uw_op_at(i); i++) names[i] = uw_op_at(i)->name;
    return uw_op_at(pick_name("op", name, names));
}

uw_dtype pick_dtype(const uw_op *op, const char *name) {
    const char *names[UW_DTYPE_COUNT] = {0};
    uw_dtype dtypes[UW_DTYPE_COUNT] = {0};
    for (int dtype = 0, count = 0; dtype < UW_DTYPE_COUNT; dtype++) {
        if (!(op->dtypes >> dtype & 1)) continue;
        dtypes[count] = dtype;
        names[count++] = uw_dtype_name(dtype);
    }
    char kind[64];
    snprintf(kind, sizeof kind, "%s dtype", op->name);
    return dtypes[pick_name(kind, name, names)];
}

const char *pick_rung(const uw_op *op, const char *name) {
    const char *names[MAX_RUNGS + 1] = {0};
    for (int i = 0; i < op->rung_count; i++) names[i] = uw_op_rung(op, i).name;
    return names[pick_name("rung", name, names)];
}

const uw_op **pick_ops(operands named) {
    static const uw_op *ops[MAX_OPS + 1];
    if (named.count > MAX_OPS) refuse("%d ops were named; expected at most %d", named.count, MAX_OPS);
    for (int i = 0; i < named.count; i++) ops[i] = pick_op(named.items[i]);
    for (int i = 0; named.count == 0 && uw_op_at(i); i++) ops[i] = uw_op_at(i);
    return ops;
}

/* The op decides which options exist, so it is looked for before they are parsed. */
static const uw_op *op_among(int argc, char **argv) {
    if (argc > 1 && argv[1][0] != '-') return pick_op(argv[1]);
    for (int i = 1; i < argc; i++)
        if (uw_op_named(argv[i])) return uw_op_named(argv[i]);
    return NULL;
}

/* A flag may stand alone, or take true or false. */
static void complete_lone_flags(const uw_option_info *option, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        double value;
        if (strncmp(argv[i], "--", 2) != 0) continue;
        if (strcmp(argv[i] + 2, option->name) != 0 &&
            strcmp(argv[i] + 2, other_spelling(option->name).text) != 0)
            continue;
        if (i + 1 == argc || parse_option(option, argv[i + 1], &value))
            argv[i] = formatted("%s=true", argv[i]);
    }
}

static const char *placeholder_of(const uw_option_info *option) {
    if (!option->choices) return option->type == UW_OPTION_FLAG ? "[true|false]" : "N";
    char *choices = formatted("%s", option->choices[0]);
    for (int i = 1; option->choices[i]; i++) {
        char *longer = formatted("%s|%s", choices, option->choices[i]);
        free(choices);
        choices = longer;
    }
    return choices;
}

static const char *help_of(const uw_option_info *option) {
    if (isnan(option->preset) && option->choices) return formatted("%s (apply needs it)", option->doc);
    if (isnan(option->preset)) return formatted("%s (default: unset)", option->doc);
    if (option->choices)
        return formatted("%s (default: %s)", option->doc, option->choices[(int)option->preset]);
    if (option->type == UW_OPTION_FLAG)
        return formatted("%s (default: %s)", option->doc, option->preset ? "true" : "false");
    return formatted("%s (default: %g)", option->doc, option->preset);
}

static void list_tensors(FILE *text, const char *title, const uw_tensor_info *tensors, int count) {
    fprintf(text, "\n\n%s:", title);
    for (int t = 0; t < count; t++)
        fprintf(text, "\n  %-22s %s%s", tensors[t].name, tensors[t].doc,
                tensors[t].optional ? " (optional)" : "");
}

/* For the help: the command's usage, and then what the op takes and gives. */
static const char *usage_with(const char *usage, const uw_op *op) {
    char *longer = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&longer, &length);
    if (!text) return usage;
    fprintf(text, "%s\n\n%s: %s", usage, op->name, op->doc);
    list_tensors(text, "inputs", op->tensors + op->output_count, op->tensor_count - op->output_count);
    list_tensors(text, "outputs", op->tensors, op->output_count);
    fclose(text);
    return longer;
}

op_arguments parse_op_arguments(const command *self, int argc, char **argv, const flag *flags) {
    static flag all[MAX_OWN_FLAGS + UW_MAX_OPTIONS + 1];
    static op_arguments found;
    found.op = op_among(argc, argv);
    int count = 0;
    for (; flags[count].name; count++) all[count] = flags[count];
    for (int i = 0; found.op && i < found.op->option_count; i++) {
        const uw_option_info *option = &found.op->options[i];
        all[count++] =
            (flag){option->name, placeholder_of(option), help_of(option), .value = &found.options[i]};
        if (option->type == UW_OPTION_FLAG) complete_lone_flags(option, argc, argv);
    }
    static command described;
    described = *self;
    if (found.op) described.usage = usage_with(self->usage, found.op);
    operands given = parse_arguments(&described, argc, argv, all);
    if (given.count == 0) refuse("which op? For example: %s", self->example);
    found.op = pick_op(given.items[0]);
    found.others = (operands){given.items + 1, given.count - 1, given.passed_on};
    return found;
}

void read_op_options(const op_arguments *arguments, double *options) {
    for (int i = 0; i < arguments->op->option_count; i++) {
        const uw_option_info *option = &arguments->op->options[i];
        const char *text = arguments->options[i],
                   *expected = text ? parse_option(option, text, &options[i]) : NULL;
        if (expected && option->choices) pick_name(option->name, text, option->choices);
        if (expected) refuse("--%s is \"%s\"; expected %s", option->name, text, expected);
    }
}

void read_shape(problem *p, const char *shape) {
    if (!shape) shape = in_simulator() ? p->spec->simulator_shape : p->spec->gpu_shape;
    const char *mistake = set_shape(p, shape);
    if (mistake)
        refuse("--shape is \"%s\"; expected %s: %s takes %s, such as %s", shape, mistake, p->op->name,
               p->spec->shape_form, p->spec->gpu_shape);
    mistake = finish_problem(p, NULL);
    if (mistake) refuse("%s", mistake);
    if (uw_count(&p->tensors[0]) == 0) refuse("--shape is \"%s\", which leaves nothing to compute", shape);
    if (in_simulator() &&
        (bytes_moved(p) > MOST_SIMULATED_BYTES || p->spec->cost(p).flops > MOST_SIMULATED_FLOPS))
        refuse(
            "%s is too much for the simulator, which takes up to 256 MiB and 2^33 flops here; try --shape %s",
            p->name, p->spec->simulator_shape);
}

problem pose_problem(const op_arguments *arguments, const char *dtype, const char *shape) {
    problem p =
        new_problem(arguments->op, dtype ? pick_dtype(arguments->op, dtype) : usual_dtype(arguments->op));
    read_op_options(arguments, p.options);
    read_shape(&p, shape);
    return p;
}

void start_trial(trial *t, const problem *p) {
    if (!open_trial(t, p))
        refuse("%s needs %.3g GB, which the GPU does not have", p->name, bytes_moved(p) / 1e9);
}

session session_choosing_as(int architecture) {
    session s;
    if (open_session(&s) != UW_OK || (architecture && uw_context_choose_as(s.ctx, architecture) != UW_OK))
        refuse("%s", uw_error_message());
    return s;
}

session start_session(backend_wish wish) {
    choose_backend(wish);
    return session_choosing_as(0);
}

void sum_counters(json_t *row, json_t *report) {
    size_t i;
    json_t *launch;
    json_array_foreach(json_object_get(report, "launches"), i, launch) add_counters(row, launch);
}

void report_failure(const problem *p, const char *who, verdict *v) {
    say("%sFAILED%s %s %s, %s: %s", paint(stderr, RED), paint(stderr, PLAIN), p->op->name, p->name, who,
        v->why);
    print_findings(stderr, json_object_get(v->report, "findings"));
    if (v->outcome == CRASHED) exit(EXIT_CHECK_FAILED);
}
