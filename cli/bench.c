/* upwarp bench: the scoreboard's cases, timed beside the peers. */
#include "cli/fields.h"
#include "cli/ops.h"
#include "cli/peer_times.h"
#include "harness/draw.h"
#include "harness/gpu.h"

typedef struct {
    session session;
    gpu_facts gpu;
    const char *only_case, *shapes, *options;
    bool every_rung, without_peers, is_brief, as_json, as_lines, failed;
    int64_t draws; /* for each op, in place of its cases */
    uint64_t seed; /* of the draw being timed */
    json_t *rows;
} bench;

static void print_row(json_t *row) {
    json_t *peers = json_object_get(row, "peers"), *best = fastest_of(peers);
    progress("%s", "");
    printf("%-10s %-34s %-18s %10.1f %7.0f%%", text_field(row, "op"), text_field(row, "case"),
           text_field(row, "ran"), time_of(row), 100 * real_field(row, "floor_us") / time_of(row));
    if (best)
        printf("  %5.2fx %s, %.1f us", time_of(best) / time_of(row), text_field(best, "name"), time_of(best));
    else if (json_array_size(peers))
        printf("  %s: %s", text_field(json_array_get(peers, 0), "name"),
               text_field(json_array_get(peers, 0), "problem"));
    json_t *prepare = json_object_get(row, "prepare_us");
    if (prepare) printf("  (prepared in %.0f us)", json_number_value(prepare));
}

/* Returns the new row, or NULL if the rung cannot run or fails. */
static json_t *time_rung(bench *b, stopwatch *w, const char *rung, json_t *peers) {
    const problem *p = &w->trial->problem;
    uw_plan plan;
    if (ready_rung(&b->session, w->trial, rung, &plan) != UW_OK) return NULL;
    progress("%s %s: %s", p->op->name, p->name, plan.rung);
    double microseconds;
    verdict v = time_contender(w, library_contender(&b->session), &microseconds);
    if (v.outcome != PASSED) {
        b->failed = true;
        report_failure(p, plan.rung, &v);
        return NULL;
    }
    json_t *row = json_pack("{sssssssssfsfsO}", "op", p->op->name, "case", p->name, "rung",
                            rung ? rung : "auto", "ran", plan.rung, "us", microseconds, "floor_us",
                            floor_of(p, &b->gpu).microseconds, "peers", peers);
    if (b->shapes || b->draws) json_object_set_new(row, "problem", problem_as_json(p));
    if (b->draws) json_object_set_new(row, "seed", json_integer((json_int_t)b->seed));
    if (b->session.prepared)
        json_object_set_new(row, "prepare_us", json_real(b->session.prepare_microseconds));
    json_array_append_new(b->rows, row);
    return row;
}

static void show(const bench *b, json_t *row) {
    if (!row || b->as_json) return;
    if (b->as_lines)
        json_dumpf(row, stdout, JSON_COMPACT);
    else
        print_row(row);
    putchar('\n');
    fflush(stdout);
}

static void bench_problem(bench *b, const problem *p) {
    trial t;
    if (!(b->draws ? open_quick_trial : open_trial)(&t, p)) {
        say("%s %s does not fit in this GPU's memory", p->op->name, p->name);
        return;
    }
    stopwatch w = b->draws ? open_quick_stopwatch(&t) : open_stopwatch(&t);
    w.is_brief |= b->is_brief;
    /* With no rests, whoever goes first has the cooler GPU, so the two sides take turns at that. */
    bool goes_first = w.is_brief && json_array_size(b->rows) % 2;
    json_t *peers = json_array();
    json_t *row = goes_first ? time_rung(b, &w, NULL, peers) : NULL;
    bool suits_vendors = !b->draws || !has_timed_view(p->op, b->seed);
    if (!b->without_peers && suits_vendors) {
        json_t *timed = time_peers(&w, b->session.stream);
        json_array_extend(peers, timed);
        json_decref(timed);
    }
    show(b, goes_first ? row : time_rung(b, &w, NULL, peers));
    for (int i = 0; b->every_rung && i < p->op->rung_count; i++)
        show(b, time_rung(b, &w, uw_op_rung(p->op, i).name, peers));
    json_decref(peers);
    close_stopwatch(&w);
    close_trial(&t);
}

static void change_options(problem *p, const char *text) {
    op_arguments given = {.op = p->op};
    char values[UW_MAX_OPTIONS][32], name[32], value[32], more;
    for (int used; sscanf(text, " %31[^= ]=%31s%n", name, value, &used) == 2; text += used) {
        int i = 0;
        while (i < p->op->option_count && strcmp(p->op->options[i].name, name) != 0) i++;
        if (i == p->op->option_count) refuse("--options names \"%s\", which %s lacks", name, p->op->name);
        given.options[i] = memcpy(values[i], value, sizeof value);
    }
    if (sscanf(text, " %c", &more) == 1) refuse("--options has \"%s\"; expected name=value", text);
    read_op_options(&given, p->options);
}

static void bench_shapes(bench *b, const problem *model) {
    char shape[128];
    int used;
    for (const char *rest = b->shapes; sscanf(rest, "%127s%n", shape, &used) == 1; rest += used) {
        problem p = *model;
        p.label = NULL;
        if (b->options) change_options(&p, b->options);
        read_shape(&p, shape);
        bench_problem(b, &p);
    }
}

static bool bench_case(const problem *p, void *state) {
    bench *b = state;
    if (b->only_case && !strstr(p->name, b->only_case)) return true;
    (b->shapes ? bench_shapes : bench_problem)(b, p);
    return !b->shapes;
}

static void bench_draws(bench *b, const uw_op *op, uint64_t first_seed) {
    for (b->seed = first_seed; b->seed < first_seed + b->draws; b->seed++) {
        problem p = draw_problem(op, SCOREBOARD, b->seed);
        bench_problem(b, &p);
    }
}

static int run(int argc, char **argv) {
    bench b = {.rows = json_array()};
    backend_wish wish = {0};
    const char *draws = NULL, *seed = NULL;
    const flag flags[] = {
        {"case", "TEXT", "only cases with this in their name", .value = &b.only_case},
        {"shapes", "LIST", "time the first such case at these shapes, with spaces between",
         .value = &b.shapes},
        {"options", "LIST", "with --shapes: other options, as name=value with spaces between",
         .value = &b.options},
        {"random", "N", "in place of its cases, time each op briefly on N random ones", .value = &draws},
        {"seed", "N", "of each op's first random case; by default a new one", .value = &seed},
        {"brief", NULL, "take fewer replays and no rests, for a sweep of many shapes", .given = &b.is_brief},
        {"rungs", NULL, "time every rung, as well as the library's choice", .given = &b.every_rung},
        {"alone", NULL, "leave the peers out", .given = &b.without_peers},
        {"json", NULL, "print JSON", .given = &b.as_json},
        {"json-lines", NULL, "print each row as JSON as soon as it is measured", .given = &b.as_lines},
        BACKEND_FLAGS(wish),
        {NULL}};
    const uw_op **ops = pick_ops(parse_arguments(&bench_command, argc, argv, flags));
    if (b.options && !b.shapes) refuse("--options goes with --shapes");
    if (seed && !draws) refuse("--seed goes with --random");
    if (draws && (b.shapes || b.only_case)) refuse("--random goes without --case and --shapes");
    b.draws = draws ? parse_integer("random", draws, 1, INT32_MAX) : 0;
    uint64_t first_seed = pick_seed(seed);
    if (wish.simulator) refuse("the simulator has no clock; `upwarp climb OP --sim` shows its counters");
    b.session = start_session((backend_wish){.gpu = true});
    b.gpu = describe_gpu();
    if (b.draws && !seed) say("the seed is %llu", (unsigned long long)first_seed);
    if (!b.as_json && !b.as_lines)
        printf("%-10s %-34s %-18s %10s %8s  %s\n", "op", "case", "rung", "us", "of floor",
               "against the peer");
    for (; *ops; ops++) {
        if (b.draws)
            bench_draws(&b, *ops, first_seed);
        else
            for_each_case(*ops, 1 << SCOREBOARD, bench_case, &b);
    }
    close_session(&b.session);
    if (json_array_size(b.rows) == 0 && b.only_case && !b.failed)
        refuse("no case has \"%s\" in its name", b.only_case);
    if (b.as_json) print_json(json_incref(b.rows));
    json_decref(b.rows);
    return b.failed ? EXIT_CHECK_FAILED : 0;
}

const command bench_command = {"bench", "Time the scoreboard's cases beside the vendor's libraries",
                               "[OP...] [options]", "upwarp bench gemm --case bf16", run};
