#include "../reference.h"

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    return expect_turned(p, index, -1);
}

static const case_line cases[] = {
    {"0x2x16"},
    {"2x1..9x16", "pairing=*"},
    {"3x2x70", "pairing=*", .flavour = "counted"},
    {"1x2x128", "pairing=* base=500000 scaling=llama3 factor=8", .flavour = "last"},
    {"2x2x3x48", "rotary_dim=32", .dtypes = BF16, .every_view = true},
    {"65535..65536x1x16", .tier = LARGE},
    {"4x131073x32x128", "pairing=interleaved", .dtypes = F16, .tier = HUGE},
    {"16384x32x128", .dtypes = BF16, .tier = SCOREBOARD, .label = "bf16 16384x32x128"},
    {NULL},
};

const spec rope_backward_spec = {
    .shape_form = "TOKENSxHEADSxHEAD_DIM",
    .least_rank = 3,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "16384x32x128",
    .simulator_shape = "16x8x128",
    .describe = describe,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
