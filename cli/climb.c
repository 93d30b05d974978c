/* upwarp climb: checks and measures each rung of one op on one problem. */
#include "cli/fields.h"
#include "cli/ladder.h"
#include "cli/ops.h"
#include "cli/peer_times.h"
#include "harness/gpu.h"

static verdict time_cold_calls(trial *t, contender c, double *microseconds) {
    double times[COLD_CALLS];
    verdict v = {PASSED};
    int count = 0;
    while (v.outcome == PASSED && wants_another_cold_call(times, count))
        v = time_cold_call(t, c, &times[count++]);
    if (v.outcome == PASSED) *microseconds = median_of(times, count);
    return v;
}

static json_t *climb_rung(session *s, trial *t, timing how, stopwatch *w, uw_rung_info rung) {
    const char *ran;
    progress("%s %s: %s", t->problem.op->name, t->problem.name, rung.name);
    json_t *row = json_pack("{ssss}", "name", rung.name, "idea", rung.idea);
    verdict v = check_rung(s, t, rung.name, &ran);
    sum_counters(row, v.report);
    if (v.outcome == PASSED && how != UNTIMED) {
        double microseconds;
        v = how == BY_GRAPH ? time_contender(w, library_contender(s), &microseconds)
                            : time_cold_calls(t, library_contender(s), &microseconds);
        if (v.outcome == PASSED) json_object_set_new(row, "us", json_real(microseconds));
    }
    json_object_set_new(row, "check",
                        json_string(v.outcome == PASSED    ? "passed"
                                    : v.outcome == SKIPPED ? "skipped"
                                                           : "failed"));
    if (v.outcome != PASSED) json_object_set_new(row, "why", json_string(v.why));
    if (v.outcome >= FAILED) report_failure(&t->problem, rung.name, &v);
    json_decref(v.report);
    return row;
}

json_t *climb(session *s, trial *t, const char *only_rung, timing how) {
    const problem *p = &t->problem;
    gpu_facts gpu = describe_gpu();
    uw_plan plan = {0};
    ready_rung(s, t, NULL, &plan);
    json_t *rungs = json_array();
    json_t *ladder = json_pack("{sssssssbss?sfsfso}", "op", p->op->name, "case", p->name, "device", gpu.name,
                               "simulated", in_simulator(), "chosen", plan.rung, "bytes", bytes_moved(p),
                               "flops", p->spec->cost(p).flops, "rungs", rungs);
    stopwatch w = {0};
    if (how == BY_GRAPH) w = open_stopwatch(t);
    if (how != UNTIMED) {
        time_floor least = floor_of(p, &gpu);
        json_object_update_new(ladder, json_pack("{sfssso}", "floor_us", least.microseconds, "bound_by",
                                                 least.is_arithmetic ? "arithmetic" : "memory", "peers",
                                                 how == BY_GRAPH ? time_peers(&w, s->stream) : json_array()));
    }
    for (int i = 0; i < p->op->rung_count; i++)
        if (only_rung ? uw_op_rung(p->op, i).name == only_rung : uw_op_rung(p->op, i).dtypes >> p->dtype & 1)
            json_array_append_new(rungs, climb_rung(s, t, how, &w, uw_op_rung(p->op, i)));
    close_stopwatch(&w);
    return ladder;
}

static int run(int argc, char **argv) {
    const char *shape = NULL, *dtype = NULL, *rung = NULL;
    bool as_json = false, once = false;
    backend_wish wish = {0};
    const flag flags[] = {
        {"shape", "AxBx...", "the problem's size; MxNxK for gemm", .value = &shape},
        {"dtype", "NAME", "by default f32, or the op's usual dtype", .value = &dtype},
        {"rung", "NAME", "only this rung", .value = &rung},
        {"once", NULL, "launch each rung once and do not time it, for a profiler", .given = &once},
        {"json", NULL, "print JSON", .given = &as_json},
        BACKEND_FLAGS(wish),
        {NULL}};
    op_arguments arguments = parse_op_arguments(&climb_command, argc, argv, flags);
    if (arguments.others.count)
        refuse("climb takes one op, but \"%s\" follows it", arguments.others.items[0]);
    if (rung) rung = pick_rung(arguments.op, rung);
    problem p = pose_problem(&arguments, dtype, shape);

    session s = start_session(wish);
    trial t;
    start_trial(&t, &p);
    json_t *ladder = climb(&s, &t, rung, once || in_simulator() ? UNTIMED : BY_GRAPH), *row;
    close_trial(&t);
    close_session(&s);

    size_t i;
    bool failed = false;
    json_array_foreach(json_object_get(ladder, "rungs"), i, row) failed |=
        !strcmp(text_field(row, "check"), "failed");
    if (as_json)
        print_json(json_incref(ladder));
    else
        print_ladder(ladder);
    json_decref(ladder);
    return failed ? EXIT_CHECK_FAILED : 0;
}

const command climb_command = {
    "climb", "Check every rung of an op, then show its ladder beside the vendor's library",
    "OP [--shape AxBx...] [--dtype NAME] [the op's options]", "upwarp climb gemm --dtype bf16", run};
