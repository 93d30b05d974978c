#include "kernels/patterns/filter1d/reference.h"

static void describe(problem *p) { describe_filter(p, 2); }

static const case_line cases[] = {
    {"0x4x3x3", "border=*"},
    {"2x4x0x3x3"},
    {"2x1..70x2x3"},
    {"9x12x2x1..12", "border=reflect"},
    {"10x9x1..18x2", "border=replicate"},
    {"1x1x3x4", "border=replicate"},
    {"3x4x5x7", "border=*"},
    {"2x35x133x3x3", "border=*"},
    {"70x264x3x3"},
    {"3x1..17x3x3", "border=replicate"},
    {"4..6x9..11x5x5", "border=reflect"},
    {"9x12x7x7", "border=*", .flavour = "special"},
    {"2x5x12x3x3", .every_view = true},
    {"71x392x7x7"},
    {"67x263x2x3", "border=reflect"},
    {"?2x?40x?140x?5x?5"},
    {"2x1x2x2x4x5x2x2", .views = "transposed"},
    {"2x5x12x3x2", "border=reflect", .every_view = true},
    {"12x20x3x1..9", .flavour = "special"},
    {"18x20x34x35", "border=reflect"},
    {"3x12x2x70", "border=replicate"},
    {"65535..65536x3x5x3x3", "border=*", .tier = LARGE},
    {"3x1001x1003x15x15", "border=*", .tier = LARGE},
    {"1000x1024x?40x?40", "border=reflect", .tier = LARGE},
    {"1001x1003..1004x5x5", "border=*", .tier = LARGE},
    {"2x1001x1003..1004x7x7", "border=*", .tier = LARGE},
    {"500x512x101x101", .tier = LARGE},
    {"2100000x3x5x2", .tier = LARGE},
    {"65537x65540x3x3", "border=reflect", .tier = HUGE},
    {"2x1073741831x2x3", .tier = HUGE},
    {"8192x8192x3x3", "border=replicate", .tier = SCOREBOARD, .label = "f32 8192x8192 k3"},
    {"8192x8192x7x7", "border=replicate", .tier = SCOREBOARD, .label = "f32 8192x8192 k7"},
    {"8192x8192x15x15", "border=replicate", .tier = SCOREBOARD, .label = "f32 8192x8192 k15"},
    {"8191x8191x5x5", "border=replicate", .tier = SCOREBOARD, .label = "f32 8191x8191 k5"},
    {NULL},
};

const spec filter2d_spec = {
    .shape_form = "x's shape, then the filter's rows and columns",
    .least_rank = 4,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "8192x8192x7x7",
    .simulator_shape = "64x256x7x7",
    .describe = describe,
    .plant = plant_specials,
    .expect = expect_filtered,
    .cost = cost_of_filter,
    .cases = cases,
    .exercise =
        {{"height", "width", "rows", "columns"},
         {"y[i][j] = the sum of weights[r][c] * x[i - (rows - 1) / 2 + r][j - (columns - 1) / 2 + c], "
          "where x is 0 beyond its edges"}},
};
