#include "harness/spec.h"

#include "gemm.h"

enum { M, N, K };

/* A problem's shape ends with M, N and K. Any lengths before those are the batch. */
static int batch_rank(const problem *p) { return p->rank - 3; }
static int64_t size_of(const problem *p, int which) { return p->shape[batch_rank(p) + which]; }

static uw_tensor stored(const problem *p, int rows, int columns, double transpose) {
    int64_t shape[UW_MAX_RANK];
    memcpy(shape, p->shape, sizeof shape);
    shape[batch_rank(p)] = size_of(p, transpose != 0 ? columns : rows);
    shape[batch_rank(p) + 1] = size_of(p, transpose != 0 ? rows : columns);
    return uw_dense(NULL, p->dtype, batch_rank(p) + 2, shape);
}

/* Makes the members along one axis of the batch share an input. */
static void share(problem *p, int tensor, int axis) {
    uw_tensor all = p->tensors[tensor];
    all.shape[axis] = 1;
    p->tensors[tensor] = uw_dense(NULL, all.dtype, all.rank, all.shape);
}

static void describe(problem *p) {
    p->tensors[A] = stored(p, M, K, p->options[TRANSPOSE_A]);
    p->tensors[B] = stored(p, K, N, p->options[TRANSPOSE_B]);
    if (p->options[BETA] != 1 || p->in_place) p->tensors[C] = stored(p, M, N, false);
    if (has_flavour(p, "shared_b") || has_flavour(p, "crossed")) share(p, B, 0);
    if (has_flavour(p, "crossed")) share(p, A, 1);
    if (has_flavour(p, "bias")) p->tensors[C] = uw_vector(NULL, p->dtype, size_of(p, N));
    if (has_flavour(p, "nan_c")) p->recipes[C].centre = NAN;
    if (has_flavour(p, "nan_a")) p->recipes[A].centre = NAN;
    if (has_flavour(p, "large")) p->recipes[A].spread = p->recipes[B].spread = 300; /* products pass 65504 */
}

static void plant(problem *p) {
    if (!has_flavour(p, "special")) return;
    plant_values(p, A, uw_count(&p->tensors[A]) - 1, 1, INFINITY);
    plant_values(p, B, 0, 1, NAN);
}

/* The line along K that an output reads from a or b. `outer` is the output's row or column. */
static line line_along_k(const problem *p, int tensor, const int64_t *index, int64_t outer, bool k_is_last) {
    int64_t own[UW_MAX_RANK];
    int rank = p->tensors[tensor].rank;
    for (int i = 0; i < rank; i++) own[i] = i >= rank - 2 ? outer : index[i] % p->tensors[tensor].shape[i];
    return line_through(p, tensor, own, rank - 2 + k_is_last);
}

/* No activation here is steeper than STEEPEST, and each is accurate to a small part of the output's rounding.
 */
static expectation activated(const problem *p, expectation before) {
    const double STEEPEST = 1.13, PI = 3.14159265358979323846, accuracy = p->dtype == UW_F32 ? 2e-6 : 1e-4;
    double x = before.value, gate;
    switch ((uw_fused_activation)p->options[ACTIVATION]) {
    case UW_FUSED_RELU: gate = x > 0; break;
    case UW_FUSED_GELU: gate = erfc(-x / sqrt(2)) / 2; break;
    case UW_FUSED_GELU_TANH: gate = 1 / (1 + exp(-2 * sqrt(2 / PI) * (x + 0.044715 * x * x * x))); break;
    case UW_FUSED_SWISH: gate = 1 / (1 + exp(-x)); break;
    default: return before;
    }
    if (isinf(x)) return (expectation){fmax(x, 0), 0}; /* the limit, as for the op `activation` */
    return (expectation){x * gate, STEEPEST * before.slack + accuracy * fabs(x * gate)};
}

/* Rounding errors add up like a random walk. Tensor cores truncate instead, so theirs can all lean one way.
 */
static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    line row = line_along_k(p, A, index, index[batch_rank(p)], p->options[TRANSPOSE_A] == 0);
    line column = line_along_k(p, B, index, index[batch_rank(p) + 1], p->options[TRANSPOSE_B] != 0);
    double sum = 0, squares = 0, alpha = p->options[ALPHA], beta = p->options[BETA], k = (double)row.length;
    for (int64_t i = 0; alpha != 0 && i < row.length; i++) {
        double product = value_on(row, i) * value_on(column, i);
        sum += product;
        squares += product * product;
    }
    double old = beta != 0 && p->tensors[C].dtype != UW_NO_DTYPE ? beta * broadcast_value(p, C, index) : 0;
    double roundings = 4 + 3 * sqrt(k) + (p->dtype == UW_F32 ? 0 : 16 + k / 4);
    if (p->options[PRECISION] == UW_PRECISION_SPLIT)
        roundings += 6; /* of the parts, if a few terms dominate */
    if (p->options[PRECISION] == UW_PRECISION_TF32) roundings += 0x1p-9 / F32_ROUNDING;
    double slack = F32_ROUNDING * (roundings * fabs(alpha) * (sqrt(squares) + fabs(sum)) + 3 * fabs(old));
    return activated(p, (expectation){alpha * sum + old, slack});
}

static cost cost_of(const problem *p) {
    static const int passes[] = {[UW_PRECISION_TF32] = 2, [UW_PRECISION_SPLIT] = 3};
    double terms = 2 * (double)size_of(p, K);
    return (cost){(double)uw_count(&p->tensors[D]) * terms, terms,
                  .tensor_passes = passes[(int)p->options[PRECISION]]};
}

static const case_line cases[] = {
    {"0..1x0..1x0..1"},
    {"16x16x0"},
    {"16x16x0", "beta=2"},
    {"35x79x19", "transpose_a=* transpose_b=*"},
    {"3x3x431"},
    {"20x35x16", .views = "padded"},
    {"2x1..70x3", .dtypes = BF16},
    {"2x3x1..70", .dtypes = F32},
    {"2x781x5", .dtypes = F16},
    {"2x2x3584", .dtypes = BF16},
    {"?140x?140x?90", "alpha=-0.5 beta=0.25", .dtypes = F32 | BF16},
    {"128x256x72", "transpose_a=* transpose_b=*", .dtypes = F32 | F16},
    {"250x505x20", "transpose_b=*", .dtypes = F32 | BF16},
    {"512x512x16", .dtypes = F32 | BF16},
    {"520x600x8", "alpha=2 beta=3", .dtypes = BF16},
    {"9x24x16", "alpha=1.5 beta=-2", .dtypes = F32 | BF16, .every_view = true},
    {"17x40x9", .flavour = "bias"},
    {"17x40x9", "beta=0", .flavour = "nan_c"},
    {"17x40x9", "alpha=0 beta=0.5", .flavour = "nan_a"},
    {"17x40x9", "transpose_a=* transpose_b=*", .flavour = "special", .dtypes = F32 | F16},
    {"17x40x90", "alpha=0.001", .flavour = "large", .dtypes = F16},
    {"17x40x90", .flavour = "large", .dtypes = F16},
    {"17x40x9", "activation=*", .flavour = "bias"},
    {"3x20x24x40", "transpose_a=* transpose_b=*"},
    {"2x3x9x16x24", "alpha=1.5 beta=-2 activation=gelu", .dtypes = BF16, .every_view = true},
    {"2x3x9x7x5", "transpose_b=* beta=2", .flavour = "crossed"},
    {"3x9x7x5", "transpose_a=* beta=2", .flavour = "shared_b"},
    {"0..2x3x5x0..1", "activation=swish", .flavour = "bias", .dtypes = F32 | F16},
    {"20x70x700", "transpose_a=* transpose_b=* activation=relu", .flavour = "bias", .dtypes = BF16},
    {"3x300x410x24", "transpose_b=* activation=gelu_tanh", .flavour = "bias", .dtypes = BF16},
    {"256x512x200", "activation=gelu", .flavour = "bias", .dtypes = BF16},
    {"256x512x200", "activation=gelu_tanh", .flavour = "special", .dtypes = F16},
    {"120x320x72", .dtypes = BF16},
    {"700x208x330", .dtypes = F16},
    {"2x3x1..34", "precision=tf32", .dtypes = F32},
    {"35x79x19", "precision=tf32 transpose_a=* transpose_b=*", .dtypes = F32},
    {"20x35x700", "precision=tf32 transpose_b=* activation=relu", .flavour = "bias", .dtypes = F32},
    {"600x520x40", "precision=tf32 transpose_b=* beta=2", .dtypes = F32},
    {"9x1..12x16", "precision=tf32 alpha=1.5 beta=-2", .dtypes = F32},
    {"35x79x70", "precision=split transpose_a=* transpose_b=*", .dtypes = F32},
    {"17x40x9", "precision=split activation=gelu", .flavour = "bias", .views = "odd_pitch", .dtypes = F32},
    {"17x40x9", "precision=split", .flavour = "special", .dtypes = F32},
    {"270x260x40", "precision=split", .dtypes = F32},
    {"2x3x9x7x5", "precision=* beta=2", .flavour = "crossed", .dtypes = F32},
    {"3x5x4x520", "precision=split transpose_a=*", .dtypes = F32},
    {"2047x2049x1021", "precision=* beta=0.5", .dtypes = F32, .tier = LARGE},
    {"256x256x65536", "precision=*", .dtypes = F32, .tier = LARGE},
    {"33x35x16400", "precision=*", .dtypes = F32, .tier = LARGE},
    {"30000x64x64", .tier = LARGE},
    {"2100000x3x5", .tier = LARGE},
    {"3x2100000x5", .tier = LARGE},
    {"2047x2049x1021", "transpose_a=* transpose_b=* beta=0.5", .tier = LARGE},
    {"2048x4096x520", "transpose_a=* transpose_b=*", .tier = LARGE},
    {"?3000x?3000x?3000", .tier = LARGE},
    {"?200x?200x?40000", "transpose_a=* transpose_b=* beta=0.5", .dtypes = BF16, .tier = LARGE},
    {"128x1000x8192", "activation=swish", .flavour = "bias", .dtypes = F16, .tier = LARGE},
    {"2x3x40x72x9000", "transpose_b=*", .flavour = "crossed", .dtypes = BF16, .tier = LARGE},
    {"5x7x600x520x200", "activation=gelu", .flavour = "bias", .tier = LARGE},
    {"16x1000x1024x1000", "activation=*", .flavour = "bias", .dtypes = F16, .tier = LARGE},
    {"2048x4001x1024", "activation=swish beta=0.5", .dtypes = BF16, .tier = LARGE},
    {"1100x1601x25", "transpose_a=1", .dtypes = BF16, .tier = LARGE},
    {"1416x136x14760", "transpose_a=1 transpose_b=0 beta=0.5", .dtypes = BF16, .tier = LARGE},
    {"520x6664x2856", "transpose_a=1 transpose_b=*", .dtypes = F16, .tier = LARGE},
    {"3430x110x11076", "transpose_a=1 transpose_b=0", .dtypes = BF16, .tier = LARGE},
    {"65544x65536x24", .dtypes = BF16, .tier = HUGE},
    {"46341x46343x9", .dtypes = F32, .tier = HUGE},
    {"1048600x8x4096", .dtypes = F16 | F32, .tier = HUGE},
    {"2147483659x1x2", "transpose_a=1", .dtypes = BF16, .tier = HUGE},
    {"4096x4096x4096", .dtypes = F32 | BF16, .tier = SCOREBOARD},
    {"4096x4096x4096", "precision=split", .dtypes = F32, .tier = SCOREBOARD,
     .label = "f32 split 4096x4096x4096"},
    {"4096x4096x4096", "precision=tf32", .dtypes = F32, .tier = SCOREBOARD,
     .label = "f32 tf32 4096x4096x4096"},
    {"1024x1024x1024", .dtypes = F32, .tier = SCOREBOARD},
    {"256x120x400", .dtypes = F32, .tier = SCOREBOARD},
    {"8192x8192x8192", .dtypes = BF16, .tier = SCOREBOARD},
    {"1000x1000x1000", .dtypes = F32 | F16, .tier = SCOREBOARD},
    {"3000x5000x2000", "transpose_b=0", .dtypes = F16, .tier = SCOREBOARD},
    {"1024x1024x1024", .dtypes = BF16, .tier = SCOREBOARD},
    {"4095x4097x4093", .dtypes = BF16, .tier = SCOREBOARD},
    {"4096x50257x768", .dtypes = BF16, .tier = SCOREBOARD},
    {"16x4096x14336", .dtypes = BF16, .tier = SCOREBOARD},
    {"128x4096x4096", .dtypes = BF16, .tier = SCOREBOARD},
    {"256x256x65536", .dtypes = BF16, .tier = SCOREBOARD},
    {"16x1024x1024x1024", "activation=gelu_tanh", .flavour = "bias", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec gemm_spec = {
    .shape_form = "MxNxK",
    .least_rank = 3,
    .most_rank = 3 + BATCH_AXES,
    .gpu_shape = "4096x4096x4096",
    .simulator_shape = "256x256x128",
    .options_for_halves = "transpose_b=1", /* as a linear layer stores its weights */
    .omits_usual_choices = true,
    .uses_tensor_cores = true,
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"m", "n", "k"}, {"d[i][j] = the sum over p of a[i][p] * b[p][j]"}},
};
