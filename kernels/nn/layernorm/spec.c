#include "layernorm.h"

#include "norm_spec.h"

static const case_line cases[] = {
    NORM_CASES,
    {"16384x4096", .dtypes = BF16, .tier = SCOREBOARD},
    {"65536x768", .dtypes = BF16, .tier = SCOREBOARD},
    {"16x4194304", .dtypes = F32, .tier = SCOREBOARD},
    {"16384x4096", .flavour = "residual", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec layernorm_spec = {
    NORM_SPEC_FIELDS,
    .exercise = {{"rows", "columns"},
                 {"y[i][j] = (x[i][j] - m) / sqrt(v + 1e-5) * weight[j] + bias[j], where m and v are the "
                  "mean and the variance of row i"}},
};
