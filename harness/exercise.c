#include "harness/exercise.h"

#include <stdio.h>
#include <stdlib.h>

enum { RANDOM_CASES = 8, SHORT_SIDE = 3, LONGEST_SQUARED = 257 };
#define RANDOM_VOLUME 40000.0 /* the most that a random case's sizes multiply to */

/* Its position, or -1. */
static int choice_option(const uw_op *op) {
    for (int i = 0; i < op->option_count; i++)
        if (op->options[i].choices) return i;
    return -1;
}

static exercise exercise_of(const uw_op *op, int choice) {
    const char *task = choice < MAX_TASKS ? spec_of(op)->exercise.tasks[choice] : NULL;
    return (exercise){op, "", task ? task : op->doc, choice, usual_dtype(op)};
}

static bool is_taken(const exercise *list, const char *name) {
    for (; list->op; list++)
        if (strcmp(list->name, name) == 0) return true;
    return uw_op_named(name) != NULL;
}

/* A choice whose name is taken gets the op's in front, as in "scan_sum". */
const exercise *all_exercises(void) {
    static exercise list[MAX_EXERCISES + 1];
    if (list->op) return list;
    exercise *next = list;
    const uw_op *op;
    for (int i = 0; (op = uw_op_at(i)); i++) {
        if (!spec_of(op)->exercise.sizes[0]) continue; /* a backward pass */
        const uw_option_info *option = choice_option(op) < 0 ? NULL : &op->options[choice_option(op)];
        *next = exercise_of(op, option && !isnan(option->preset) ? (int)option->preset : 0);
        snprintf(next++->name, sizeof next->name, "%s", op->name);
        bool has_a_task_for_each = option && spec_of(op)->exercise.tasks[1];
        for (int choice = 0; has_a_task_for_each && option->choices[choice]; choice++) {
            const char *word = option->choices[choice], *prefix = is_taken(list, word) ? op->name : "";
            *next = exercise_of(op, choice);
            snprintf(next++->name, sizeof next->name, "%s%s%s", prefix, *prefix ? "_" : "", word);
        }
    }
    return list;
}

int size_count(const exercise *e) {
    int count = 0;
    while (count < UW_MAX_RANK && spec_of(e->op)->exercise.sizes[count]) count++;
    return count;
}

const char *pose_exercise(const exercise *e, const exercise_case *c, problem *p) {
    *p = new_problem(e->op, UW_F32); /* the options are those of f32, whatever the dtype */
    p->dtype = e->dtype;
    apply_options(p, p->spec->exercise.options, &(int){0});
    if (choice_option(e->op) >= 0) p->options[choice_option(e->op)] = e->choice;
    p->rank = size_count(e);
    memcpy(p->shape, c->sizes, sizeof p->shape);
    p->flavour = *c->flavour ? c->flavour : NULL;
    p->any_order = true;
    return finish_problem(p, NULL);
}

typedef struct {
    const exercise *exercise;
    case_list list;
} collector;

static bool have_same_tensors(const problem *p, const problem *other) {
    for (int t = 0; t < p->op->tensor_count; t++) {
        const uw_tensor *a = &p->tensors[t], *b = &other->tensors[t];
        if (a->dtype != b->dtype || a->rank != b->rank ||
            memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) != 0)
            return false;
    }
    return true;
}

/* Leaves out a case that the op refuses or the list has, and a flavour that changes shapes and not values. */
static void collect(collector *into, exercise_case c) {
    exercise_case plain = c;
    *plain.flavour = '\0';
    problem p, usual;
    if (pose_exercise(into->exercise, &c, &p) || pose_exercise(into->exercise, &plain, &usual) ||
        !have_same_tensors(&p, &usual))
        return;
    case_list *list = &into->list;
    for (int i = 0; i < list->count; i++)
        if (memcmp(&list->items[i], &c, sizeof c) == 0) return;
    exercise_case *longer = allocate(list->count + 1, sizeof c);
    if (list->items) memcpy(longer, list->items, list->count * sizeof c);
    free(list->items);
    longer[list->count++] = c;
    list->items = longer;
}

/* Any case lends its sizes. Its special values come too if they were meant for the exercise's options. */
static bool collect_from_spec(const problem *from_spec, void *state) {
    const exercise *e = ((collector *)state)->exercise;
    if (from_spec->rank != size_count(e)) return true;
    exercise_case c = {0};
    for (int i = 0; i < from_spec->rank; i++)
        if ((c.sizes[i] = from_spec->shape[i]) == 0) return true;
    problem p;
    if (pose_exercise(e, &c, &p)) return true;
    bool meant = from_spec->flavour && from_spec->dtype == e->dtype;
    for (int i = 0; i < e->op->option_count; i++)
        meant &=
            p.options[i] == from_spec->options[i] || (isnan(p.options[i]) && isnan(from_spec->options[i]));
    if (meant) snprintf(c.flavour, sizeof c.flavour, "%s", from_spec->flavour);
    collect(state, c);
    return true;
}

static void collect_with_one_side(collector *into, int64_t side, int64_t others) {
    int rank = size_count(into->exercise);
    for (int axis = 0; axis < rank; axis++) {
        if (spec_of(into->exercise->op)->exercise.squared >> axis & 1 && side > LONGEST_SQUARED) continue;
        exercise_case c = {0};
        for (int i = 0; i < rank; i++) c.sizes[i] = i == axis ? side : others;
        collect(into, c);
    }
}

static double volume_of(const exercise_case *c) {
    double volume = 1;
    for (int i = 0; i < UW_MAX_RANK && c->sizes[i]; i++) volume *= (double)c->sizes[i];
    return volume;
}

static int smaller_first(const void *a, const void *b) {
    double difference = volume_of(a) - volume_of(b);
    return difference != 0 ? (difference > 0) - (difference < 0) : memcmp(a, b, sizeof(exercise_case));
}

case_list list_cases(const exercise *e, uint64_t seed, bool for_gpu) {
    enum { PAST_THE_GRIDS_HEIGHT = 65537 };
    static const int64_t edges[] = {1, 2, 31, 32, 33, 255, 256, 257, 1024, 1025};
    collector into = {e};
    collect_with_one_side(&into, 1, 1);
    collect_with_one_side(&into, 2, 2);
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
        collect_with_one_side(&into, edges[i], SHORT_SIDE);
    if (for_gpu) collect_with_one_side(&into, PAST_THE_GRIDS_HEIGHT, SHORT_SIDE);
    for_each_case(e->op, 1U << SMALL, collect_from_spec, &into);

    uint64_t longest = (uint64_t)pow(RANDOM_VOLUME, 1.0 / size_count(e));
    for (int draw = 0; draw < RANDOM_CASES; draw++) {
        exercise_case c = {0};
        for (int i = 0; i < size_count(e); i++)
            c.sizes[i] = 1 + (int64_t)((seed = scramble(seed + 1)) % longest);
        collect(&into, c);
    }
    if (into.list.items) qsort(into.list.items, into.list.count, sizeof *into.list.items, smaller_first);
    return into.list;
}
