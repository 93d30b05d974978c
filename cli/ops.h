/* What the commands that run ops share: names on the command line, and a session. */
#pragma once

#include "cli/cli.h"
#include "cli/fields.h"
#include "harness/problem.h"
#include "harness/rungs.h"
#include "harness/timing.h"

enum { MAX_OPS = 128, MAX_RUNGS = 32 };

/* These exit with a suggestion for a name that they do not know. */
const uw_op *pick_op(const char *name);
uw_dtype pick_dtype(const uw_op *op, const char *name);
const char *pick_rung(const uw_op *op, const char *name);

/* The ops that were named, or all of them. The list ends with NULL. */
const uw_op **pick_ops(operands named);

/* The arguments of a command whose first operand is an op, and which takes that op's options too. */
typedef struct {
    const uw_op *op;
    operands others;
    const char *options[UW_MAX_OPTIONS]; /* as typed; NULL if not given */
} op_arguments;

op_arguments parse_op_arguments(const command *self, int argc, char **argv, const flag *flags);

/* Overwrites the options that were given. */
void read_op_options(const op_arguments *arguments, double *options);

/* Finishes a problem with a --shape, or with NULL the op's usual one. These three exit on a mistake. */
void read_shape(problem *p, const char *shape);
problem pose_problem(const op_arguments *arguments, const char *dtype, const char *shape);
void start_trial(trial *t, const problem *p);

/* Enough for another program to pose the same problem. */
json_t *problem_as_json(const problem *p);

session start_session(backend_wish wish);

/* One more on the chosen backend, which picks rungs as on an architecture, or with 0 as on its own. */
session session_choosing_as(int architecture);

/* Adds to `row` the counters of all the launches in a report of the simulator's. */
void sum_counters(json_t *row, json_t *report);

/* Prints a failure with the simulator's findings, and exits if CUDA is no longer usable. */
void report_failure(const problem *p, const char *who, verdict *v);
