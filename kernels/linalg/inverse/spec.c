#include "../solve/reference.h"

/* The shape is a's, without its last length. */
static void describe(problem *p) {
    int64_t shape[UW_MAX_RANK] = {p->shape[0], EXERCISE_ORDER};
    memcpy(shape, p->shape, p->rank * sizeof *shape);
    int rank = p->rank > 1 ? p->rank + 1 : 3;
    shape[rank - 1] = shape[rank - 2];
    describe_a(p, uw_dense(NULL, p->dtype, rank, shape));
}

static cost cost_of(const problem *p) {
    return (cost){2 * (double)order_of(p) * (double)uw_count(&p->tensors[A])};
}

static const case_line cases[] = {
    {"0x3"},
    {"2x0"},
    {"5", .flavour = "zero_pivot"},
    {"2x1..34"},
    {"1x35..50"},
    {"1x63..66"},
    {"?40x?9"},
    {"2x1x2x3x4", .views = "transposed"},
    {"3x5", .every_view = true},
    {"5x6", .flavour = "no_info"},
    {"5x2..5", .flavour = "singular"},
    {"5x19", .flavour = "singular"},
    {"2x19", .flavour = "nan"},
    {"5x7", .flavour = "zero_pivot"},
    {"5x7", .flavour = "nan"},
    {"5x7", .flavour = "tiny"},
    {"5x20", .flavour = "ill_conditioned"},
    {"65535..65536x3", .tier = LARGE},
    {"5x200", .flavour = "singular", .tier = LARGE},
    {"3x513", .flavour = "ill_conditioned", .tier = LARGE},
    {"1x1029", .tier = LARGE},
    {"1x2100", .tier = LARGE},
    {"536870913x2", .flavour = "no_info", .tier = HUGE},
    {"65536x8", .tier = SCOREBOARD, .label = "f32 65536x8x8"},
    {"16384x32", .tier = SCOREBOARD, .label = "f32 16384x32x32"},
    {"1x2048", .tier = SCOREBOARD, .label = "f32 1x2048x2048"},
    {NULL},
};

const spec inverse_spec = {
    .shape_form = "BATCHxN, or BATCH alone for 4 x 4",
    .least_rank = 1,
    .most_rank = UW_MAX_RANK - 1,
    .gpu_shape = "1048576",
    .simulator_shape = "128",
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .verify = verify,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"count"}, {"x[m] = the inverse of the 4 x 4 matrix a[m], which is not singular"}},
};
