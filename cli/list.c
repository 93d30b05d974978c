/* upwarp list: the ops, their rungs and their scoreboard cases. */
#include "cli/fields.h"
#include "cli/ops.h"
#include "harness/timing.h"

static json_t *dtype_names(uint32_t dtypes) {
    json_t *names = json_array();
    for (int dtype = 0; dtype < UW_DTYPE_COUNT; dtype++)
        if (dtypes >> dtype & 1) json_array_append_new(names, json_string(uw_dtype_name(dtype)));
    return names;
}

static const char *architecture_words(uint32_t architectures) {
    switch (architectures) {
    case UW_SINCE_SM80: return "sm_80+";
    case UW_SINCE_SM90: return "sm_90+";
    case UW_SM90: return "sm_90a";
    case UW_GFX942: return "gfx942";
    default: return "sm_75+";
    }
}

static json_t *option_value(const uw_option_info *option, double value) {
    if (isnan(value)) return json_null();
    if (option->choices) return json_string(option->choices[(int)value]);
    if (option->type == UW_OPTION_FLAG) return json_boolean(value != 0);
    return option->type == UW_OPTION_INTEGER ? json_integer((json_int_t)value) : json_real(value);
}

/* Indices that a spec has built cannot be drawn from their recipe, so they are listed if they are few. */
static json_t *built_indices(const problem *p, int tensor) {
    enum { MOST_LISTED = 1 << 18 };
    const recipe *r = &p->recipes[tensor];
    if (!r->given || !is_integer(r->dtype) || r->count > MOST_LISTED) return json_null();
    json_t *values = json_array();
    for (int64_t i = 0; i < r->count; i++)
        json_array_append_new(values, json_integer((json_int_t)input_value(p, tensor, i)));
    return values;
}

json_t *problem_as_json(const problem *p) {
    static const char *const kinds[] = {[UNIFORM] = "uniform",
                                        [INTEGERS] = "integers",
                                        [ASCENDING] = "ascending",
                                        [RANDOM_BITS] = "bits",
                                        [GIVEN] = "given"};
    json_t *outputs = json_array(), *inputs = json_object(), *options = json_object();
    for (int t = 0; t < p->op->output_count; t++)
        if (p->tensors[t].dtype != UW_NO_DTYPE)
            json_array_append_new(outputs, json_string(p->op->tensors[t].name));
    for (int t = p->op->output_count; t < p->op->tensor_count; t++) {
        if (p->tensors[t].dtype == UW_NO_DTYPE) continue;
        json_t *shape = json_array(), *strides = json_array();
        for (int i = 0; i < p->tensors[t].rank; i++) {
            json_array_append_new(shape, json_integer(p->tensors[t].shape[i]));
            json_array_append_new(strides, json_integer(p->tensors[t].strides[i]));
        }
        const recipe *r = &p->recipes[t];
        json_object_set_new(inputs, p->op->tensors[t].name,
                            json_pack("{sososssssfsfsIsIsfsIso}", "shape", shape, "strides", strides, "dtype",
                                      uw_dtype_name(r->dtype), "kind", kinds[r->kind], "centre", r->centre,
                                      "spread", r->spread, "low", (json_int_t)r->low, "step",
                                      (json_int_t)r->step, "range", (double)r->range, "start",
                                      (json_int_t)p->starts[t], "values", built_indices(p, t)));
    }
    for (int i = 0; i < p->op->option_count; i++)
        json_object_set_new(options, p->op->options[i].name, option_value(&p->op->options[i], p->options[i]));
    return json_pack("{sssssosososfsfsf}", "name", p->name, "dtype", uw_dtype_name(p->dtype), "outputs",
                     outputs, "inputs", inputs, "options", options, "bytes", bytes_moved(p), "flops",
                     p->spec->cost(p).flops, "rest_seconds", rest_seconds(p));
}

static bool add_case(const problem *p, void *cases) {
    json_array_append_new(cases, problem_as_json(p));
    return true;
}

static json_t *describe_op(const uw_op *op) {
    json_t *tensors = json_array(), *options = json_array(), *rungs = json_array(), *cases = json_array();
    for (int t = 0; t < op->tensor_count; t++)
        json_array_append_new(tensors,
                              json_pack("{sssssbsb}", "name", op->tensors[t].name, "doc", op->tensors[t].doc,
                                        "output", t < op->output_count, "optional", op->tensors[t].optional));
    for (const uw_option_info *option = op->options; option < op->options + op->option_count; option++)
        json_array_append_new(options, json_pack("{ssssso}", "name", option->name, "doc", option->doc,
                                                 "default", option_value(option, option->preset)));
    for (int i = 0; i < op->rung_count; i++) {
        uw_rung_info rung = uw_op_rung(op, i);
        json_array_append_new(rungs, json_pack("{sssssoss}", "name", rung.name, "idea", rung.idea, "dtypes",
                                               dtype_names(rung.dtypes), "needs",
                                               architecture_words(rung.architectures)));
    }
    for_each_case(op, 1 << SCOREBOARD, add_case, cases);
    return json_pack("{sssssssososososo}", "op", op->name, "family", op->family, "doc", op->doc, "dtypes",
                     dtype_names(op->dtypes), "tensors", tensors, "options", options, "rungs", rungs, "cases",
                     cases);
}

static void print_op(json_t *op) {
    size_t i, j;
    json_t *item, *dtype;
    printf("%s%s%s: %s\n", paint(stdout, BOLD), text_field(op, "op"), paint(stdout, PLAIN),
           text_field(op, "doc"));
    json_array_foreach(json_object_get(op, "rungs"), i, item) {
        json_t *dtypes = json_object_get(item, "dtypes");
        printf("  %-18s %s %s%s", text_field(item, "name"), text_field(item, "idea"), paint(stdout, DIM),
               "(");
        if (json_array_size(dtypes) <= 3)
            json_array_foreach(dtypes, j, dtype) printf("%s, ", json_string_value(dtype));
        printf("%s)%s\n", text_field(item, "needs"), paint(stdout, PLAIN));
    }
    json_array_foreach(json_object_get(op, "cases"), i, item) {
        printf("  %-18s %s\n", i ? "" : "scoreboard:", text_field(item, "name"));
    }
}

static int run(int argc, char **argv) {
    bool as_json = false;
    const flag flags[] = {{"json", NULL, "print JSON", .given = &as_json}, {NULL}};
    json_t *ops = json_array();
    for (const uw_op **op = pick_ops(parse_arguments(&list_command, argc, argv, flags)); *op; op++)
        json_array_append_new(ops, describe_op(*op));
    if (as_json) {
        print_json(ops);
        return 0;
    }
    for (size_t i = 0; i < json_array_size(ops); i++) {
        if (i) putchar('\n');
        print_op(json_array_get(ops, i));
    }
    json_decref(ops);
    return 0;
}

const command list_command = {"list", "Show the ops, their rungs and their scoreboard cases",
                              "[OP...] [--json]", "upwarp list softmax", run};
