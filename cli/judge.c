/* upwarp judge: compiles a learner's kernel, looks for the smallest case that it fails, or else ranks it. */
#include "cli/judge.h"

#include "cli/fields.h"
#include "cli/ladder.h"
#include "cli/peer_times.h"
#include "cli/profile.h"
#include "cli/sim_compile.h"

#include <limits.h>
#include <stdlib.h>

enum { USUAL_LIMIT_SECONDS = 10, MOST_LIMIT_SECONDS = 3600 };

static void replace(json_t **old, json_t *newer) {
    json_decref(*old);
    *old = newer;
}

/* Twice, with new inputs in the same memory, which catches what a solution keeps from call to call. */
static json_t *try_case(runner *r, const exercise_case *c) {
    json_t *result = call_solution(r, c, false);
    if (has_verdict(result, "passed")) replace(&result, call_solution(r, c, false));
    return result;
}

/* A new worker costs a GPU about a second, and an endless call costs the whole limit. */
static bool can_afford_more(const runner *r, json_t *failure) {
    enum { MOST_LOST_ON_A_GPU = 6 };
    return !has_verdict(failure, "endless") && (in_simulator() || r->workers_lost < MOST_LOST_ON_A_GPU);
}

/* Bisects each size in turn. Special values are planted at fixed places, so their cases stay as they are. */
static json_t *shrink(runner *r, exercise_case c, json_t *failure) {
    for (int i = 0; !*c.flavour && i < size_count(&r->exercise); i++) {
        for (int64_t passes = 0; passes + 1 < c.sizes[i] && can_afford_more(r, failure);) {
            exercise_case smaller = c;
            smaller.sizes[i] = passes ? (passes + c.sizes[i]) / 2 : 1;
            problem p;
            json_t *result = pose_exercise(&r->exercise, &smaller, &p) ? NULL : try_case(r, &smaller);
            if (!result || has_verdict(result, "passed")) {
                passes = smaller.sizes[i];
                json_decref(result);
            } else {
                c = smaller;
                replace(&failure, result);
            }
        }
    }
    return failure;
}

static bool is_vague(json_t *result) {
    const char *name = text_field(result, "pattern");
    return !*name || !strcmp(name, "unwritten") || !strcmp(name, "all_wrong") || !strcmp(name, "some_wrong");
}

/* The smallest case is often too small to show a pattern. This is the first of the others that does. */
static json_t *find_pattern(runner *r, const exercise_case *cases, int count) {
    for (int i = 0, lost = r->workers_lost; i < count && r->workers_lost == lost; i++) {
        json_t *result = try_case(r, &cases[i]);
        if (!is_vague(result)) return result;
        json_decref(result);
    }
    return NULL;
}

static void record_failure(json_t *judgement, runner *r, const exercise_case *c, json_t *failure) {
    failure = shrink(r, *c, failure);
    json_object_set(judgement, "verdict", json_object_get(failure, "verdict"));
    json_object_set_new(judgement, "failure", failure);
}

static bool check_cases(json_t *judgement, runner *r) {
    case_list cases = list_cases(&r->exercise, r->seed, !in_simulator());
    json_t *result = NULL;
    int passed = 0;
    for (; passed < cases.count; passed++) {
        replace(&result, try_case(r, &cases.items[passed]));
        if (!has_verdict(result, "passed")) break;
    }
    json_object_set_new(judgement, "cases_passed", json_integer(passed));
    if (passed < cases.count) record_failure(judgement, r, &cases.items[passed], json_incref(result));
    json_t *failure = json_object_get(judgement, "failure");
    if (has_verdict(failure, "failed") && is_vague(failure))
        json_object_update_new(judgement,
                               json_pack("{so*}", "larger_failure",
                                         find_pattern(r, cases.items + passed, cases.count - passed)));
    json_decref(result);
    free(cases.items);
    return !failure;
}

static bool kernels_read_the_inputs(const runner *r, const exercise_case *c, json_t *result) {
    enum { SECTOR_BYTES = 32 };
    problem p;
    pose_exercise(&r->exercise, c, &p);
    double unread = 0;
    for (int t = p.op->output_count; t < p.op->tensor_count; t++)
        unread += (double)uw_count(&p.tensors[t]) * (double)uw_dtype_size(p.tensors[t].dtype);
    double half = unread / 2; /* a small input may come through constant memory, and some ops skip elements */
    size_t i;
    json_t *launch;
    json_array_foreach(json_object_get(result, "launches"), i, launch) {
        unread -= SECTOR_BYTES * (double)number_field(launch, "global_load_sectors");
    }
    return unread <= half;
}

/* The result of a call at the ladder's size, with the median time on a GPU. Every call is checked. */
static json_t *measure(runner *r, const exercise_case *c) {
    json_t *result = call_solution(r, c, false);
    double times[COLD_CALLS];
    int count = 0;
    while (!in_simulator() && has_verdict(result, "passed") && wants_another_cold_call(times, count)) {
        replace(&result, call_solution(r, c, true));
        times[count++] = time_of(result);
    }
    if (count) json_object_set_new(result, "us", json_real(median_of(times, count)));
    if (in_simulator() && has_verdict(result, "passed") && !kernels_read_the_inputs(r, c, result))
        json_object_update_new(result, json_pack("{ssss}", "verdict", "failed", "why",
                                                 "the answer is right, but no kernel computed it"));
    return result;
}

/* The rungs run here, where none of the learner's code can disturb them. */
static void rank(json_t *judgement, const problem *p, json_t *result) {
    json_t *row = json_pack("{sssssssO*}", "name", "yours", "idea", "", "check", "passed", "us",
                            json_object_get(result, "us"));
    sum_counters(row, result);
    json_object_set_new(judgement, "waste", explain_waste(row, bytes_moved(p)));
    session s;
    if (open_session(&s) != UW_OK) refuse("%s", uw_error_message());
    trial t;
    start_trial(&t, p);
    json_t *ladder = climb(&s, &t, NULL, in_simulator() ? UNTIMED : BY_COLD_CALLS);
    close_trial(&t);
    close_session(&s);
    json_object_update_new(judgement, json_pack("{sssosOso}", "verdict", "passed", "ladder", ladder,
                                                "measured", result, "placing", place_on_ladder(ladder, row)));
}

static void judge(json_t *judgement, runner *r, const problem *ranked) {
    if (!check_cases(judgement, r)) return;
    exercise_case c = {0};
    memcpy(c.sizes, ranked->shape, ranked->rank * sizeof *c.sizes);
    json_t *result = measure(r, &c);
    if (has_verdict(result, "passed")) {
        stop_worker(r);
        rank(judgement, ranked, result);
    } else {
        record_failure(judgement, r, &c, json_incref(result));
    }
    json_decref(result);
}

static problem ranked_problem(const exercise *e, const char *shape) {
    problem p = sample_problem(e);
    memset(p.tensors, 0, sizeof p.tensors);
    read_shape(&p, shape);
    if (p.rank != size_count(e))
        refuse("--shape is \"%s\"; expected %d length%s for %s", shape, size_count(e),
               plural(size_count(e), "s"), e->name);
    for (int i = 0; i < p.rank; i++)
        if (p.shape[i] == 0) refuse("--shape is \"%s\"; expected lengths of 1 or more", shape);
    return p;
}

static void name_users_file(json_t *judgement, char *file) {
    const cuda_sources sources = {&file, 1};
    const char *key;
    json_t *result;
    json_object_foreach(judgement, key, result) {
        restore_file_names(json_object_get(result, "findings"), &sources);
        restore_file_names(json_object_get(result, "launches"), &sources);
    }
}

static int run(int argc, char **argv) {
    if (argc == 6 && strcmp(argv[1], WORKER_FLAG) == 0) return serve_judge(argv + 2);
    const char *dtype = NULL, *shape = NULL, *seed = NULL, *limit = NULL;
    bool as_json = false;
    backend_wish wish = {0};
    const flag flags[] = {{"dtype", "NAME", "as given to `upwarp start`", .value = &dtype},
                          {"shape", "AxBx...", "the sizes at which to rank the kernel", .value = &shape},
                          {"seed", "N", "repeat a run's random cases and inputs", .value = &seed},
                          {"limit", "SECONDS", "for one call and its check; 10 by default", .value = &limit},
                          {"json", NULL, "print JSON", .given = &as_json},
                          BACKEND_FLAGS(wish),
                          {NULL}};
    operands given = parse_arguments(&judge_command, argc, argv, flags);
    if (given.count != 2) refuse("name an exercise and a file, as in: %s", judge_command.example);
    char *file = given.items[1];
    runner r = {pick_exercise(given.items[0], dtype), .seed = pick_seed(seed)};
    r.limit_seconds = limit ? (int)parse_integer("limit", limit, 1, MOST_LIMIT_SECONDS) : USUAL_LIMIT_SECONDS;
    problem ranked = ranked_problem(&r.exercise, shape);
    choose_backend(wish);

    json_t *judgement = json_pack("{sssssIsb}", "exercise", r.exercise.name, "verdict", "compile_error",
                                  "seed", (json_int_t)r.seed, "simulated", in_simulator());
    r.module = compile_solution(&r.exercise, file);
    if (r.module) judge(judgement, &r, &ranked);
    stop_worker(&r);
    free(r.module);
    name_users_file(judgement, file);

    bool passed = has_verdict(judgement, "passed");
    if (as_json)
        print_json(json_incref(judgement));
    else
        print_judgement(judgement, &r.exercise);
    json_decref(judgement);
    return passed ? EXIT_SUCCESS : EXIT_CHECK_FAILED;
}

const command judge_command = {"judge", "Check your kernel for an exercise, and place it on the ladder",
                               "NAME FILE.cu [options]", "upwarp judge softmax softmax.cu", run};
