/* The judge's verdict, for a terminal. The details come first, so that the verdict stays on the screen. */
#include "cli/fields.h"
#include "cli/judge.h"
#include "cli/ladder.h"
#include "cli/profile.h"
#include "cli/sim_report.h"
#include "cli/source_text.h"

static void print_verdict(const char *word, style how) {
    printf("%s%s%s%s ", paint(stdout, BOLD), paint(stdout, how), word, paint(stdout, PLAIN));
}

static void print_sizes(json_t *result) {
    const char *name, *separator = "";
    json_t *size;
    json_object_foreach(json_object_get(result, "sizes"), name, size) {
        printf("%s%s = %lld", separator, name, json_integer_value(size));
        separator = ", ";
    }
    if (*text_field(result, "values")) printf(", with \"%s\" values", text_field(result, "values"));
}

static void print_details(json_t *result) {
    if (*text_field(result, "printed")) {
        printf("Your code printed this, at ");
        print_sizes(result);
        printf(":\n%s\n", text_field(result, "printed"));
    }
    print_findings(stdout, json_object_get(result, "findings"));
}

static void print_labelled(const char *label, const char *text) {
    if (!*text) return;
    printf("  %-9s", label);
    print_printable(stdout, text);
    putchar('\n');
}

static void print_case(json_t *result) {
    const char *why = text_field(result, "why"), *wrong = text_field(result, "wrong");
    print_sizes(result);
    putchar('\n');
    if (strcmp(why, wrong) != 0) print_labelled("cause", why);
    print_labelled("output", wrong);
    print_labelled("pattern", text_field(result, "advice"));
}

static void print_failure(json_t *judgement) {
    json_t *failure = json_object_get(judgement, "failure"),
           *larger = json_object_get(judgement, "larger_failure");
    print_details(failure);
    print_verdict(has_verdict(failure, "crashed")   ? "CRASHED"
                  : has_verdict(failure, "endless") ? "DID NOT END"
                                                    : "FAILED",
                  RED);
    printf("%s. The smallest failing case found: ", text_field(judgement, "exercise"));
    print_case(failure);
    if (larger) {
        printf("The pattern is clearer at ");
        print_case(larger);
    }
    printf("To meet the same inputs again, add --seed %lld\n", number_field(judgement, "seed"));
}

static void print_pass(json_t *judgement, const exercise *e) {
    json_t *measured = json_object_get(judgement, "measured"),
           *placing = json_object_get(judgement, "placing");
    bool simulated = json_is_true(json_object_get(judgement, "simulated"));
    print_counters(stdout, json_object_get(measured, "launches"));
    print_details(measured);
    print_ladder(json_object_get(judgement, "ladder"));
    puts(simulated ? "A step is an instruction, a sector or a conflict. An atomic update is several.\n"
                   : "Each time is of one call from an empty L2, with its launch and the wait for it.\n");
    print_verdict("PASSED", GREEN);
    printf("%s, on %lld cases.\n", e->name, number_field(judgement, "cases_passed") + 1);
    printf("By %s, yours is most like \"%s\" and beats %lld of the %lld rungs up to the library's choice.\n",
           simulated ? "counters" : "time", text_field(placing, "like"), number_field(placing, "beats"),
           number_field(placing, "of"));
    printf("It takes %.2f times the %s of the best, \"%s\".\n", real_field(placing, "cost_over_best"),
           simulated ? "steps" : "time", text_field(placing, "best"));
    print_waste(json_object_get(judgement, "waste"));
    if (*text_field(placing, "next"))
        printf("Next, try \"%s\": %s. See kernels/%s/%s/README.md\n", text_field(placing, "next"),
               text_field(placing, "idea"), e->op->family, e->op->name);
    else
        printf("No rung is clearly better here. Try another --shape%s.\n",
               simulated ? ", or a GPU's clock" : "");
}

void print_judgement(json_t *judgement, const exercise *e) {
    progress("%s", "");
    if (has_verdict(judgement, "passed")) {
        print_pass(judgement, e);
    } else if (has_verdict(judgement, "compile_error")) {
        print_verdict("DID NOT COMPILE", RED);
        printf("%s. Start with the first error above. The judge calls:\n  ", e->name);
        print_signature(stdout, e);
        putchar('\n');
    } else {
        print_failure(judgement);
    }
}
