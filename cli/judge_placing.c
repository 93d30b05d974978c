/* Finds a kernel's place on a ladder. Only the rungs up to the library's choice count, since those above it
 * are for other shapes. */
#include "cli/fields.h"
#include "cli/judge.h"
#include "cli/ladder.h"
#include "cli/peer_times.h"

#define CLEARLY_LESS 0.95

/* A guess between atomics that spread out, which are cheap, and those that queue at one address. */
#define STEPS_PER_ATOMIC 8

/* A time, or without a clock the steps taken. */
static double cost_of(json_t *row) {
    if (time_of(row) > 0) return time_of(row);
    work w = work_of(row);
    return w.instructions + w.sectors + w.conflicts + STEPS_PER_ATOMIC * w.atomics;
}

static double log_ratio(double a, double b, double negligible) {
    return fabs(log((a + negligible) / (b + negligible)));
}

/* Kernels built on one idea waste the same things, even where their totals differ. */
static double unlikeness(json_t *rung, json_t *row) {
    if (time_of(row) > 0) return log_ratio(time_of(rung), time_of(row), 0);
    work a = work_of(rung), b = work_of(row);
    double negligible = 1 + cost_of(row) / 100;
    return log_ratio(a.instructions, b.instructions, negligible) +
           log_ratio(a.sectors, b.sectors, negligible) + log_ratio(a.conflicts, b.conflicts, negligible) +
           log_ratio(a.divergent, b.divergent, negligible) + log_ratio(a.atomics, b.atomics, negligible);
}

/* Returns how many there are. */
static int find_rivals(json_t *ladder, json_t **rivals) {
    int count = 0;
    size_t i;
    json_t *rung;
    json_array_foreach(json_object_get(ladder, "rungs"), i, rung) {
        if (strcmp(text_field(rung, "check"), "passed") == 0) rivals[count++] = rung;
        if (strcmp(text_field(rung, "name"), text_field(ladder, "chosen")) == 0) break;
    }
    return count;
}

static void insert_after(json_t *rungs, json_t *rung, json_t *row) {
    size_t position = 0;
    while (json_array_get(rungs, position) != rung) position++;
    json_array_insert_new(rungs, position + 1, row);
}

json_t *place_on_ladder(json_t *ladder, json_t *row) {
    json_t *rivals[MAX_RUNGS];
    int count = find_rivals(ladder, rivals), like = 0, best = 0, beaten = 0;
    if (count == 0)
        refuse("no rung could run %s, so there is no ladder to stand on", text_field(ladder, "case"));
    for (int i = 0; i < count; i++) {
        if (unlikeness(rivals[i], row) < unlikeness(rivals[like], row)) like = i;
        if (cost_of(rivals[i]) < cost_of(rivals[best])) best = i;
        beaten += cost_of(row) < cost_of(rivals[i]);
    }

    /* The nearest step up from the rung that it is like, unless it has nothing left to gain. */
    int next = like + 1;
    while (next < count && cost_of(rivals[next]) > CLEARLY_LESS * cost_of(rivals[like])) next++;
    json_t *to_try =
        cost_of(rivals[best]) > CLEARLY_LESS * cost_of(row) ? NULL : rivals[next < count ? next : best];

    insert_after(json_object_get(ladder, "rungs"), rivals[like], row);
    return json_pack("{sssisisssfsO?sO?}", "like", text_field(rivals[like], "name"), "beats", beaten, "of",
                     count, "best", text_field(rivals[best], "name"), "cost_over_best",
                     cost_of(row) / cost_of(rivals[best]), "next", json_object_get(to_try, "name"), "idea",
                     json_object_get(to_try, "idea"));
}
