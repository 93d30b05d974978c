#include "reference.h"

static void describe(problem *p) { describe_filter(p, 1); }

/* Outputs must keep their accuracy beside far larger ones, and be zero where all their inputs are. */
static void plant(problem *p) {
    plant_specials(p);
    const uw_tensor *x = &p->tensors[X];
    if (has_flavour(p, "loud")) plant_values(p, X, uw_count(x) / 2, 1, 1e30F);
    if (has_flavour(p, "silent")) plant_values(p, X, 0, x->shape[x->rank - 1] / 2, 0);
}

static const case_line cases[] = {
    {"0x3", "border=*"},
    {"0x5x3"},
    {"2x1..70x3"},
    {"2x50x1..36", "border=replicate"},
    {"5x1..9", "border=*"},
    {"3x40", "border=replicate"},
    {"2x781x15", "border=*"},
    {"2x3584x8", "border=*"},
    {"?3x?7000x?12"},
    {"2x1x2x1x2x2x9x5", .views = "transposed"},
    {"3x40x7", "border=reflect", .every_view = true},
    {"400x1..12", .flavour = "special"},
    {"800x301", "border=*"},
    {"390x2047..2049"},
    {"100x8200", "border=replicate"},
    {"3x4500x700", "border=reflect", .flavour = "special"},
    {"4000x200", .flavour = "loud"},
    {"4000x200", .flavour = "silent"},
    {"65535..65536x9x4", "border=*", .tier = LARGE},
    {"3x1000003x31", "border=*", .tier = LARGE},
    {"4000x3000x1100", "border=reflect", .tier = LARGE},
    {"100000x20001", .tier = LARGE},
    {"4294967311x5", "border=reflect", .tier = HUGE},
    {"65537x32772x9", .tier = HUGE},
    {"67108864x15", "border=replicate", .tier = SCOREBOARD, .label = "f32 67108864 k15"},
    {"524288x8191", .tier = SCOREBOARD, .label = "f32 524288 k8191"},
    {"4096x16001x31", .tier = SCOREBOARD, .label = "f32 4096x16001 k31"},
    {NULL},
};

const spec filter1d_spec = {
    .shape_form = "x's shape, then the taps",
    .least_rank = 2,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "67108864x15",
    .simulator_shape = "24576x15",
    .describe = describe,
    .plant = plant,
    .expect = expect_filtered,
    .cost = cost_of_filter,
    .cases = cases,
    .exercise = {{"n", "k"},
                 {"y[i] = the sum of weights[t] * x[i - (k - 1) / 2 + t], where x is 0 beyond its ends"}},
};
