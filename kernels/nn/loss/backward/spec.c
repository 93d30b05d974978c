#include "../reference.h"

/* "with_loss" is the call of uw_cross_entropy_with_gradient. */
static void describe(problem *p) {
    describe_inputs(p);
    bool reduced = p->options[REDUCTION] != UW_LOSS_NONE;
    if (!has_flavour(p, "with_loss") && !has_flavour(p, "no_dy"))
        p->tensors[input(p, DY)] = reduced ? uw_dense(NULL, p->dtype, 0, NULL) : unreduced(p, p->dtype);
    if (reduced) p->recipes[input(p, DY)].centre = 2;
    if (has_flavour(p, "dx_only")) p->unwanted = ~(1U << DX);
    if (has_flavour(p, "no_dx")) p->unwanted = 1U << DX;
}

static void *solve(const problem *p) {
    double *divisor = malloc(sizeof *divisor);
    if (divisor) *divisor = divisor_of_sum(p);
    return divisor;
}

static double step(double excess) { return excess >= 0; }

static expectation pointwise_slope(const problem *p, double x, double t) {
    double delta = p->options[DELTA], slopes[2];
    switch (kind_of(p)) {
    case UW_LOSS_MSE: slopes[DTARGET] = -(slopes[DX] = 2 * (x - t)); break;
    case UW_LOSS_HUBER:
        slopes[DTARGET] = -(slopes[DX] = fabs(x - t) > delta ? copysign(delta, x - t) : x - t);
        break;
    case UW_LOSS_HINGE:
        slopes[DX] = margin_of(p) - x * t >= 0 ? -t : 0;
        slopes[DTARGET] = margin_of(p) - x * t >= 0 ? -x : 0;
        break;
    case UW_LOSS_HINGE_EMBEDDING:
        slopes[DX] = (t != -1) - (t != 1) * step(margin_of(p) - x);
        slopes[DTARGET] = 0;
        break;
    default:
        slopes[DX] = p->options[LOG_TARGET] != 0 ? -exp(t) : -t;
        slopes[DTARGET] = p->options[LOG_TARGET] != 0 ? exp(t) * (1 + t - x) : 1 + log(t) - x;
    }
    double parts = kind_of(p) == UW_LOSS_KL && p->output == DTARGET ? 1 + fabs(x) : 0;
    return (expectation){slopes[p->output], 8 * F32_ROUNDING * (fabs(slopes[p->output]) + parts)};
}

/* The slope of max(0, excess) times `slope`. Within rounding of the corner, either side is right. */
static expectation past_corner(expectation excess, expectation slope) {
    if (fabs(excess.value) < excess.slack)
        return (expectation){slope.value / 2, fabs(slope.value) + slope.slack};
    return (expectation){step(excess.value) * slope.value, slope.slack};
}

static double direction(double difference, double squares) {
    return squares == 0 ? 0 : difference / sqrt(squares);
}

static expectation triplet_slope(const problem *p, const row *r, int64_t i) {
    double x = value_on(r->x, i) + eps_of(p);
    double near = direction(x - value_on(r->target, i), r->sums[TO_TARGET]);
    double far = direction(x - value_on(r->negative, i), r->sums[TO_NEGATIVE]);
    double slopes[] = {[DX] = near - far, [DTARGET] = -near, [DNEGATIVE] = far};
    return past_corner(triplet_excess(p, r),
                       (expectation){slopes[p->output], r->error * (fabs(near) + fabs(far))});
}

static expectation cosine_slope(const problem *p, const row *r, int64_t i) {
    bool of_x = p->output == DX;
    double own = value_on(of_x ? r->x : r->target, i), other = value_on(of_x ? r->target : r->x, i);
    double squares = r->sums[of_x ? X_SQUARES : T_SQUARES], length = guarded_length(p, squares);
    double along = other / guarded_length(p, r->sums[of_x ? T_SQUARES : X_SQUARES]) / length;
    double outward = (kind_of(p) == UW_LOSS_COSINE ? own / length : direction(own, squares)) / length;
    expectation cosine = cosine_of(p, r);
    expectation slope = {along - cosine.value * outward,
                         r->error * fabs(along) + 2 * cosine.slack * fabs(outward)};
    if (kind_of(p) == UW_LOSS_SIMILARITY) return slope;
    if (r->label == 1) return (expectation){-slope.value, slope.slack};
    return past_corner((expectation){cosine.value - margin_of(p), cosine.slack}, slope);
}

static expectation cross_entropy_slope(const problem *p, const row *r, int64_t i) {
    if (has_bad_class(r)) return (expectation){NAN};
    double below = value_on(r->x, i) - r->sums[LARGEST], smoothing = p->options[LABEL_SMOOTHING];
    double chance = exp(below) / r->sums[EXPONENTIALS];
    double due = (i == r->label) * (1 - smoothing) + smoothing / (double)r->x.length;
    return (expectation){chance - due,
                         (r->error + 4 * F32_ROUNDING * fmin(-below, 200)) * chance + 8 * F32_ROUNDING * due};
}

/* A row's four sums take two memos. */
static row measured_row(const problem *p, const int64_t *index, memo *memos) {
    row r = row_through(p, index);
    memo *known = &memos[r.number * 2 % MEMO_SLOTS];
    if (known->key != r.number + 1) {
        measure(p, &r);
        known[0] = (memo){r.number + 1, {r.sums[0], r.sums[1]}};
        known[1] = (memo){0, {r.sums[2], r.sums[3]}};
    }
    for (int i = 0; i < 4; i++) r.sums[i] = known[i / 2].values[i % 2];
    return r;
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    bool reduced = p->options[REDUCTION] != UW_LOSS_NONE,
         has_dy = p->tensors[input(p, DY)].dtype != UW_NO_DTYPE;
    if (p->output == ALSO_Y) return reduced ? reduced_loss(p) : loss_at(p, index);
    expectation slope;
    double dy = 1;
    if (is_pointwise(p->options)) {
        slope = pointwise_slope(p, input_at(p, input(p, X), index), input_at(p, input(p, TARGET), index));
        if (has_dy) dy = input_at(p, input(p, DY), index);
    } else {
        row r = measured_row(p, index, memos);
        int64_t i = index[axis_of(p)];
        if (kind_of(p) == UW_LOSS_CROSS_ENTROPY && is_ignored(p, r.label)) return (expectation){0};
        slope = kind_of(p) == UW_LOSS_CROSS_ENTROPY ? cross_entropy_slope(p, &r, i)
                : kind_of(p) == UW_LOSS_TRIPLET     ? triplet_slope(p, &r, i)
                                                    : cosine_slope(p, &r, i);
        if (has_dy) dy = input_value(p, input(p, DY), reduced ? 0 : r.number);
    }
    double scale = dy / *(const double *)p->solution;
    return (expectation){slope.value * scale, slope.slack * fabs(scale)};
}

static cost cost_of(const problem *p) {
    return (cost){6 * (double)uw_count(&p->tensors[input(p, X)]),
                  p->tier == HUGE ? (double)length_of_row(p) : 3};
}

static const case_line cases[] = {
    {"", "kind=*", .dtypes = F32},
    {"0x5", "kind=*", .dtypes = F32},
    {"3x0", "kind=* reduction=none", .dtypes = F32},
    {"3x37", "kind=*"},
    {"3x40", "kind=* reduction=none"},
    {"2x1..70", "kind=cross_entropy", .dtypes = BF16, .flavour = "with_loss"},
    {"2x1..20", "kind=triplet reduction=sum margin=3", .dtypes = F32},
    {"2x781", "kind=* reduction=sum", .dtypes = F32, .flavour = "no_dy"},
    {"3x24", "kind=* reduction=none", .dtypes = F16, .flavour = "no_dy"},
    {"3x24", "kind=*", .dtypes = F32, .flavour = "dx_only"},
    {"3x24", "kind=*", .dtypes = BF16, .flavour = "no_dx"},
    {"2x3584", "kind=cosine margin=-0.5", .dtypes = F16},
    {"?9x?200", "kind=cross_entropy label_smoothing=0.25", .flavour = "i32"},
    {"5x33", "kind=kl reduction=* log_target=*", .dtypes = F32},
    {"5x33", "kind=huber delta=0.25", .dtypes = F32},
    {"2x9x8", "kind=* axis=1 reduction=none", .dtypes = BF16},
    {"3x2x24", "kind=cross_entropy reduction=none", .dtypes = BF16, .every_view = true},
    {"3x8", "kind=huber reduction=none", .dtypes = F32, .every_view = true},
    {"3x24", "kind=triplet", .views = "offset,dense,transposed,dense,odd_pitch,padded,reversed",
     .dtypes = F16},
    {"2x33001", "kind=cross_entropy", .dtypes = BF16, .views = "offset"},
    {"20011", "kind=similarity", .dtypes = F32},
    {"4x301", "kind=* reduction=none", .flavour = "nan", .dtypes = F32},
    {"4x30", "kind=triplet eps=0", .flavour = "zeros", .dtypes = F32},
    {"4x30", "kind=cosine", .flavour = "zeros", .dtypes = F32},
    {"4x30", "kind=similarity", .flavour = "zeros", .dtypes = F32},
    {"2x301", "kind=similarity", .flavour = "wide"},
    {"4x301", "kind=cross_entropy", .flavour = "masked"},
    {"4x301", "kind=cross_entropy", .flavour = "wide"},
    {"4x301", "kind=cross_entropy", .flavour = "low"},
    {"5x30", "kind=cross_entropy", .flavour = "ignored"},
    {"40x3", "kind=cross_entropy ignore_index=1", .dtypes = F32},
    {"3x1", "kind=cross_entropy ignore_index=0", .dtypes = F32},
    {"5x30", "kind=cross_entropy reduction=none", .flavour = "bad_classes"},
    {"65535..65536x2", "kind=cross_entropy", .dtypes = F32, .tier = LARGE},
    {"65537x2", "kind=*", .flavour = "dx_only", .dtypes = F32, .tier = LARGE},
    {"5x50257", "kind=* reduction=sum", .dtypes = BF16, .tier = LARGE},
    {"2x33000", "kind=cross_entropy label_smoothing=0.125", .dtypes = F16, .tier = LARGE, .every_view = true},
    {"1100003", "kind=cross_entropy", .dtypes = F32, .tier = LARGE},
    {"2x21x32x32", "kind=* axis=1", .dtypes = F32, .tier = LARGE},
    {"42816x50259", "kind=cross_entropy reduction=none", .dtypes = BF16, .tier = HUGE},
    {"4096x128256", "kind=cross_entropy", .flavour = "with_loss", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 cross_entropy 4096x128256 with_loss"},
    {"67108864", .flavour = "dx_only", .dtypes = F32, .tier = SCOREBOARD, .label = "f32 mse 67108864"},
    {NULL},
};

const spec loss_backward_spec = {
    .shape_form = "the shape of x",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "67108864",
    .simulator_shape = "65536",
    .describe = describe,
    .plant = plant_inputs,
    .solve = solve,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
