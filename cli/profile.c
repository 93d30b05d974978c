/* upwarp profile: says what bounds a rung, from Nsight Compute or else from the simulator's counters. */
#include "cli/profile.h"

#include "cli/fields.h"
#include "cli/sim_report.h"

#include <stdlib.h>

/* Set across the restart in the simulator, which may then need a smaller shape and must not try ncu again. */
#define FELL_BACK "UPWARP_PROFILE_FELL_BACK"

/* The library's choice if `rung` is NULL. Exits if it cannot do this problem. */
static const char *plan_rung(session *s, const problem *p, const char *rung) {
    tensor_set set;
    if (!allocate_set(p, &set)) refuse("the GPU has no room for %s", p->name);
    uw_plan plan = {0};
    if (uw_context_force_rung(s->ctx, rung) != UW_OK ||
        uw_plan_call(s->ctx, p->op, set.tensors, p->options, &plan) != UW_OK)
        refuse("%s", uw_error_message());
    free_set(&set);
    return plan.rung;
}

static json_t *simulate(session *s, const problem *p, const char *rung) {
    trial t;
    start_trial(&t, p);
    verdict v = check_rung(s, &t, rung, &rung);
    if (v.outcome != PASSED) {
        report_failure(p, rung, &v);
        exit(EXIT_CHECK_FAILED);
    }
    close_trial(&t);
    json_t *launches = json_incref(json_object_get(v.report, "launches"));
    json_decref(v.report);
    return launches;
}

static void print_launch(json_t *launch) {
    printf("%s%s%s: %.1f us; grid %.0f, block %.0f, %.0f registers a thread\n", paint(stdout, BOLD),
           text_field(launch, "kernel"), paint(stdout, PLAIN), real_field(launch, "nanoseconds") / 1000,
           real_field(launch, "blocks"), real_field(launch, "threads_per_block"),
           real_field(launch, "registers"));
    printf("  of the peak: GPU memory %.0f%%, L2 %.0f%%, L1 %.0f%%, SM %.0f%%, tensor cores %.0f%%\n",
           real_field(launch, "dram_percent"), real_field(launch, "l2_percent"),
           real_field(launch, "l1_percent"), real_field(launch, "sm_percent"),
           real_field(launch, "tensor_percent"));
    printf("  occupancy %.0f%%; %.1f of a warp's lanes work in each instruction\n",
           real_field(launch, "occupancy_percent"), real_field(launch, "lanes_per_instruction"));
    printf("  %s%s%s\n\n", paint(stdout, CYAN), text_field(json_object_get(launch, "bound"), "text"),
           paint(stdout, PLAIN));
}

static void print_profile(json_t *profile) {
    json_t *launches = json_object_get(profile, "launches"), *waste = json_object_get(profile, "waste"),
           *each;
    bool simulated = json_is_true(json_object_get(profile, "simulated"));
    size_t i;
    printf("%s%s %s, rung %s%s, by %s\n\n", paint(stdout, BOLD), text_field(profile, "op"),
           text_field(profile, "case"), text_field(profile, "rung"), paint(stdout, PLAIN),
           simulated ? "the simulator's counters" : "Nsight Compute");
    if (simulated)
        print_counters(stdout, launches);
    else
        json_array_foreach(launches, i, each) print_launch(each);
    print_waste(waste);
    if (json_array_size(waste) == 0)
        printf("The counters show little wasted traffic and few bank conflicts.\n");
    if (simulated)
        printf("The simulator has no clock: it shows waste, but only a GPU shows which waste costs time.\n");
}

static json_t *explain(const problem *p, const char *rung, json_t *launches, bool simulated) {
    json_t *profile = json_pack("{sssssssbso}", "op", p->op->name, "case", p->name, "rung", rung, "simulated",
                                simulated, "launches", launches);
    json_t *totals = json_object(), *launch;
    sum_counters(totals, profile);
    json_object_set_new(profile, "waste", explain_waste(totals, bytes_moved(p)));
    json_decref(totals);
    size_t i;
    if (!simulated)
        json_array_foreach(launches, i, launch) json_object_set_new(launch, "bound", explain_bound(launch));
    return profile;
}

static int run(int argc, char **argv) {
    const char *shape = NULL, *dtype = NULL, *rung = NULL;
    ncu_request request = {0};
    bool as_json = false;
    backend_wish wish = {0};
    const flag flags[] = {
        {"rung", "NAME", "by default the one that the library chooses", .value = &rung},
        {"shape", "AxBx...", "the problem's size; MxNxK for gemm", .value = &shape},
        {"dtype", "NAME", "by default f32, or the op's usual dtype", .value = &dtype},
        {"save", "FILE", "also save a full report, for ncu-ui", .value = &request.save_path},
        {"ncu", "PROGRAM", "run this as Nsight Compute", .value = &request.program},
        {"json", NULL, "print JSON", .given = &as_json},
        BACKEND_FLAGS(wish),
        {NULL}};
    op_arguments arguments = parse_op_arguments(&profile_command, argc, argv, flags);
    if (arguments.others.count)
        refuse("profile takes one op, but \"%s\" follows it", arguments.others.items[0]);
    if (rung) rung = pick_rung(arguments.op, rung);
    bool fell_back = getenv(FELL_BACK);
    problem p = pose_problem(&arguments, dtype, fell_back ? NULL : shape);

    session s = start_session(wish);
    rung = plan_rung(&s, &p, rung);
    bool simulated = in_simulator() && (fell_back || !request.program);
    json_t *launches = simulated ? simulate(&s, &p, rung) : NULL;
    close_session(&s);
    if (simulated && !fell_back) say("Nsight Compute needs a GPU, so these are the simulator's counters");
    if (simulated && request.save_path)
        say("%s is not written: only Nsight Compute can do that", request.save_path);
    if (!simulated) launches = run_ncu(request, &p, rung);
    if (!launches) {
        if (wish.gpu) refuse("--gpu was given, so the simulator's counters cannot stand in");
        say("showing the simulator's counters instead, at its own shape");
        setenv(FELL_BACK, "1", true);
        restart_in_simulator();
    }

    json_t *profile = explain(&p, rung, launches, simulated);
    if (as_json)
        print_json(json_incref(profile));
    else
        print_profile(profile);
    json_decref(profile);
    return EXIT_SUCCESS;
}

const command profile_command = {"profile", "Run Nsight Compute on a rung, and say what bounds it",
                                 "OP [--rung NAME] [--shape AxBx...] [--dtype NAME] [the op's options]",
                                 "upwarp profile transpose --rung tiled", run};
