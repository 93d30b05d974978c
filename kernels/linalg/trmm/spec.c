#include "reference.h"
#include "trmm.h"

enum { M, N, K };

static void describe(problem *p) {
    p->tensors[A] = uw_matrix(NULL, p->dtype, p->shape[M], p->shape[K]);
    p->tensors[B] = uw_matrix(NULL, p->dtype, p->shape[K], p->shape[N]);
    if (has_flavour(p, "zeros")) p->recipes[B].kind = GIVEN;
}

static void plant(problem *p) {
    spoil_far_corner(p, A, (uw_matrix_part)p->options[A_PART]);
    spoil_far_corner(p, B, (uw_matrix_part)p->options[B_PART]);
}

/* A lower b with its zeros really there, which cuBLAS needs. */
static void build(const problem *p, void *const *arrays) {
    float *b = arrays[B];
    recipe uniform = p->recipes[B];
    uniform.kind = UNIFORM;
    for (int64_t k = 0; b && k < p->shape[K]; k++)
        for (int64_t j = 0; j <= k && j < p->shape[N]; j++)
            b[k * p->shape[N] + j] = value_at(&uniform, k * p->shape[N] + j);
}

static bool counts(double part, int64_t row, int64_t column) {
    return !(part == UW_LOWER && column > row) && !(part == UW_UPPER && column < row);
}

static double term(const problem *p, const int64_t *index, int64_t k) {
    if (!counts(p->options[A_PART], index[0], k) || !counts(p->options[B_PART], k, index[1])) return 0;
    return element_of(p, A, index[0], k) * element_of(p, B, k, index[1]);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    return sum_of_terms(p, index, term);
}

static cost cost_of(const problem *p) {
    double m = (double)p->shape[M], n = (double)p->shape[N], products = 0;
    for (int64_t i = 0; i < p->shape[K]; i++) {
        double k = (double)i, a = p->options[A_PART], b = p->options[B_PART];
        double rows = a == UW_FULL ? m : a == UW_LOWER ? fmax(m - k, 0) : fmin(k + 1, m);
        products += rows * (b == UW_FULL ? n : b == UW_UPPER ? fmax(n - k, 0) : fmin(k + 1, n));
    }
    return (cost){2 * products, 2 * (double)p->shape[K]};
}

static const case_line cases[] = {
    {"0..1x0..1x0..1", .dtypes = F32},
    {"16x16x0"},
    {"5x6x1..20", "b_part=upper", .dtypes = F32},
    {"35x79x19", "a_part=* b_part=*", .flavour = "nan", .dtypes = F32 | BF16},
    {"9x24x16", "a_part=upper", .dtypes = F32, .every_view = true},
    {"?90x?90x?90", "a_part=full b_part=lower", .dtypes = F32 | F16},
    {"200x196x200", "b_part=lower", .dtypes = F32},
    {"130x70x230", "a_part=upper b_part=upper", .dtypes = F32},
    {"3701x3703x3699", "a_part=* b_part=*", .dtypes = F32, .tier = LARGE},
    {"1000x1100x900", "a_part=upper b_part=lower", .tier = LARGE},
    {"46341x46343x9", .dtypes = F32, .tier = HUGE},
    {"4096x4096x4096", "b_part=lower", .flavour = "zeros", .dtypes = F32, .tier = SCOREBOARD,
     .label = "f32 4096 both lower"},
    {NULL},
};

const spec trmm_spec = {
    .shape_form = "MxNxK",
    .least_rank = 3,
    .most_rank = 3,
    .gpu_shape = "4096x4096x4096",
    .simulator_shape = "256x128x256",
    .uses_tensor_cores = true,
    .describe = describe,
    .plant = plant,
    .build = build,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"m", "n", "k"},
                 {"d[i][j] = the sum over p <= i of a[i][p] * b[p][j]; ignore the rest of a"}},
};
