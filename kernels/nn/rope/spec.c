#include "reference.h"

static void plant(problem *p) {
    if (!has_flavour(p, "special")) return;
    plant_values(p, X, 1, 1, NAN);
    plant_values(p, X, 4, 1, -INFINITY);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    return expect_turned(p, index, 1);
}

static const case_line cases[] = {
    {"0x2x16"},
    {"2x0x16"},
    {"2x2x0"},
    {"2x1..9x16", "pairing=*", .dtypes = F32 | BF16},
    {"2x3x2", "pairing=*"},
    {"2x1x6..35", "rotary_dim=6", .dtypes = F16},
    {"3x2x70", "pairing=*", .flavour = "i32"},
    {"?9x?6x64", "pairing=*", .flavour = "counted", .dtypes = F16},
    {"1x2x128", "pairing=* base=500000", .flavour = "last"},
    {"4x1x64", .flavour = "far"},
    {"3x1x128", "pairing=* base=500000 scaling=llama3 factor=8"},
    {"3x1x64", "scaling=llama3 factor=32 low_freq_factor=2 high_freq_factor=9 original_length=1000"},
    {"3x2x32", "scaling=linear factor=0.1"},
    {"2x3x80", "pairing=* rotary_dim=32"},
    {"2x1x592", "pairing=*"},
    {"1x1x782", "pairing=*", .dtypes = F32},
    {"2x3x4x2x16", .flavour = "shared"},
    {"2x2x2x2x16", .flavour = "counted", .views = "transposed"},
    {"2x2x16", "pairing=*", .flavour = "special"},
    {"2x3x5x48", "rotary_dim=32", .dtypes = BF16, .every_view = true},
    {"2x2x3x8", "pairing=interleaved", .dtypes = F32, .every_view = true},
    {"65535..65536x1x1x16", .tier = LARGE},
    {"1x65535..65536x16", .tier = LARGE},
    {"131072x2x128", "pairing=*", .flavour = "counted", .tier = LARGE},
    {"4x131073x32x128", .dtypes = BF16, .tier = HUGE},
    {"16384x32x128", .dtypes = BF16, .tier = SCOREBOARD, .label = "bf16 16384x32x128"},
    {"64x32x64", "pairing=interleaved base=500000 scaling=llama3 factor=32", .dtypes = BF16,
     .tier = SCOREBOARD, .label = "bf16 64x32x64 interleaved llama3"},
    {NULL},
};

const spec rope_spec = {
    .shape_form = "TOKENSxHEADSxHEAD_DIM",
    .least_rank = 3,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "16384x32x128",
    .simulator_shape = "16x8x128",
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise =
        {{"tokens", "heads", "pairs"},
         {"with head_dim = 2 * pairs, turn each point (x[t][h][i], x[t][h][i + pairs]) anticlockwise by "
          "positions[t] * 10000^(-i / pairs) radians; positions reach 131071"}},
};
