#include "reference.h"

/* The shape is b's. */
static void describe(problem *p) {
    int rank = p->rank > 1 ? p->rank : 3;
    int64_t shape[UW_MAX_RANK] = {0, EXERCISE_ORDER};
    memcpy(shape, p->shape, p->rank * sizeof *shape);
    p->tensors[B] = uw_dense(NULL, p->dtype, p->rank > 1 ? rank : 2, shape);
    shape[rank - 1] = shape[rank - 2];
    describe_a(p, uw_dense(NULL, p->dtype, rank, shape));
}

static cost cost_of(const problem *p) {
    return (cost){(double)order_of(p) *
                  (2.0 / 3 * (double)uw_count(&p->tensors[A]) + 2 * (double)uw_count(&p->tensors[B]))};
}

static const case_line cases[] = {
    {"0x3x1"},
    {"2x0x2"},
    {"2x3x0"},
    {"5x2"},
    {"5", .flavour = "zero_pivot"},
    {"2x1..34x1"},
    {"1x63..66x2"},
    {"2x5x15..17"},
    {"1x20x35"},
    {"?40x?9x?3"},
    {"2x1x2x3x4x2", .views = "transposed"},
    {"3x5x2", .every_view = true},
    {"5x6x2", .flavour = "no_info"},
    {"5x2..5x2", .flavour = "singular"},
    {"5x19x1", .flavour = "singular"},
    {"5x7x2", .flavour = "zero_pivot"},
    {"5x7x2", .flavour = "nan"},
    {"5x7x2", .flavour = "tiny"},
    {"5x20x1", .flavour = "ill_conditioned"},
    {"65535..65536x3x1", .tier = LARGE},
    {"5x200x40", .flavour = "singular", .tier = LARGE},
    {"3x513x3", .flavour = "ill_conditioned", .tier = LARGE},
    {"1x10x100000", .tier = LARGE},
    {"1x2100x3", .tier = LARGE},
    {"536870913x2x1", .flavour = "no_info", .tier = HUGE},
    {"16384x32x1", .tier = SCOREBOARD},
    {"1x2048x16", .tier = SCOREBOARD},
    {NULL},
};

const spec solve_spec = {
    .shape_form = "BATCHxNxK, the shape of b, or BATCH alone for 4 x 4",
    .least_rank = 1,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "1048576",
    .simulator_shape = "128",
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .verify = verify,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"count"},
                 {"x[m] = the vector for which a[m] x[m] = b[m]; a[m] is 4 x 4, and not singular"}},
};
