#include "reference.h"

enum { M, N, K };

static void describe(problem *p) {
    p->tensors[A] = uw_matrix(NULL, p->dtype, p->shape[M], p->shape[K]);
    p->tensors[B] = uw_matrix(NULL, p->dtype, p->shape[N], p->shape[K]);
    describe_scales(p);
}

static void plant(problem *p) {
    if (!has_flavour(p, "specials")) return;
    plant_values(p, A, 0, 1, NAN);
    plant_values(p, B, p->shape[K], 1, p->dtype == UW_E5M2 ? INFINITY : 448);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    return expect_product(p, index[0], 0, index[1]);
}

static cost cost_of(const problem *p) {
    double k = (double)p->shape[K];
    return (cost){.flops = 2 * (double)p->shape[M] * (double)p->shape[N] * k, .terms = 2 * k};
}

static const case_line cases[] = {
    {"0..1x0..1x0..1", .dtypes = E4M3},
    {"3x2x0", .dtypes = E4M3},
    {"35x79x19"},
    {"5x9x40", .flavour = "specials"},
    {"3x136x257", .dtypes = E4M3},
    {"131x8x129", .flavour = "rows", .dtypes = E4M3},
    {"2x261x130", .flavour = "rows", .dtypes = E5M2},
    {"260x3x16", .flavour = "whole", .dtypes = E4M3},
    {"17x8x1200", .dtypes = E4M3},
    {"3x5x7", .dtypes = E4M3, .every_view = true},
    {"3000x3000x1000", .tier = LARGE},
    {"2049x4099x777", .flavour = "rows", .dtypes = E4M3, .tier = LARGE},
    {"65600x32776x16", .dtypes = E4M3, .tier = HUGE},
    {"4096x7168x16384", .dtypes = E4M3, .tier = SCOREBOARD, .label = "4096x7168x16384"},
    {"128x7168x2048", .dtypes = E4M3, .tier = SCOREBOARD, .label = "128x7168x2048"},
    {NULL},
};

const spec gemm_fp8_spec = {
    .shape_form = "MxNxK",
    .least_rank = 3,
    .most_rank = 3,
    .gpu_shape = "4096x7168x16384",
    .simulator_shape = "256x256x256",
    .uses_tensor_cores = true,
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise =
        {{"m", "n", "k"},
         {"d[i][j] = the sum over l of a[i][l] * scale_a[i][l / 128] * b[j][l] * scale_b[j / 128][l / 128]"}},
};
