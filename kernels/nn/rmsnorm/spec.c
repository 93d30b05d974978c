#include "rmsnorm.h"

#include "kernels/nn/layernorm/norm_spec.h"

static const case_line cases[] = {
    NORM_CASES,
    {"16384x4096", .dtypes = BF16, .tier = SCOREBOARD},
    {"16384x4096", .flavour = "residual", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec rmsnorm_spec = {
    NORM_SPEC_FIELDS,
    .exercise =
        {{"rows", "columns"},
         {"y[i][j] = x[i][j] / sqrt(s + 2^-23) * weight[j], where s is the mean of the squares of row i"}},
};
