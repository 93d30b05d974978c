#include "batchnorm.h"
#include "spec_channels.h"

/* Parameters are f32 unless the flavour is "narrow". "bare" has none, and wants only y. */
static void describe(problem *p) {
    uw_dtype dtype = has_flavour(p, "narrow") ? p->dtype : UW_F32;
    p->tensors[X] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    p->recipes[X].centre = has_flavour(p, "far")     ? 5774
                           : has_flavour(p, "spike") ? 256
                                                     : 0.5F; /* 10,000 deviations */
    p->recipes[X].spread = has_flavour(p, "spike") ? 0 : has_flavour(p, "wide") ? 60000.0F : 1;
    for (int t = WEIGHT; t <= RUNNING_VAR; t++)
        describe_vector(p, t, dtype, (float)(t == RUNNING_VAR), t == RUNNING_VAR ? 0.5F : 1);
    if (!has_flavour(p, "bare")) return;
    for (int t = WEIGHT; t <= (p->options[TRAINING] != 0 ? RUNNING_VAR : BIAS); t++)
        p->tensors[t] = (uw_tensor){0};
    p->unwanted = 1 << MEAN | 1 << INV_STD;
}

static void plant(problem *p) {
    if (has_flavour(p, "spike")) plant_values(p, X, 0, 1, 255);
    if (has_flavour(p, "nan")) plant_values(p, X, uw_count(&p->tensors[X]) - 1, 1, NAN);
}

typedef struct {
    double mean, variance;
} statistics;

/* In one pass: around one of its values, float64 has digits to spare. */
static statistics measure_channel(const problem *p, int64_t channel) {
    double count = (double)values_per_channel(p), sum = 0, squares = 0;
    if (count == 0) return (statistics){0};
    double origin = value_on(line_of_channel(p, X, channel, 0), 0);
    for (int64_t number = 0, lines = lines_per_channel(p); number < lines; number++) {
        line l = line_of_channel(p, X, channel, number);
        for (int64_t i = 0; i < l.length; i++) {
            double deviation = value_on(l, i) - origin;
            sum += deviation;
            squares += deviation * deviation;
        }
    }
    return (statistics){origin + sum / count, (squares - sum * sum / count) / count};
}

static void *solve(const problem *p) {
    statistics *all = calloc(p->shape[1] + 1, sizeof *all);
#pragma omp parallel for if (uw_count(&p->tensors[X]) > 1 << 16)
    for (int64_t c = 0; c < p->shape[1]; c++)
        all[c] = p->options[TRAINING] != 0
                     ? measure_channel(p, c)
                     : (statistics){input_value(p, RUNNING_MEAN, c), input_value(p, RUNNING_VAR, c)};
    return all;
}

static expectation moved_towards(const problem *p, int running, int64_t channel, expectation batch) {
    double old = input_value(p, running, channel), share = p->options[MOMENTUM];
    if (values_per_channel(p) == 0) return (expectation){old};
    return (expectation){(1 - share) * old + share * batch.value,
                         share * batch.slack + 4 * F32_ROUNDING * (fabs(old) + fabs(batch.value))};
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    int64_t channel = index[p->output == Y];
    statistics of = ((const statistics *)p->solution)[channel];
    double count = (double)values_per_channel(p), deviation = sqrt(of.variance);
    double inv_std = 1 / sqrt(of.variance + p->options[EPS]);

    /* Means of parts are rounded to f32 as they merge, and the variance is measured between those means. */
    double training = p->options[TRAINING], sums = training * F32_ROUNDING * (32 + cbrt(count));
    double mean_slack = training * 4 * F32_ROUNDING * fabs(of.mean) + sums * deviation;
    double variance_slack = sums * of.variance + mean_slack * deviation;
    double scale_error = variance_slack * inv_std * inv_std / 2 + 8 * F32_ROUNDING;
    expectation mean = {of.mean, mean_slack};
    switch (p->output) {
    case MEAN: return mean;
    case INV_STD: return (expectation){inv_std, inv_std * scale_error};
    case NEW_RUNNING_MEAN: return moved_towards(p, RUNNING_MEAN, channel, mean);
    case NEW_RUNNING_VAR:
        return moved_towards(p, RUNNING_VAR, channel,
                             (expectation){of.variance * count / (count - 1), 2 * variance_slack});
    default: break;
    }
    double scale = inv_std * value_of_channel(p, WEIGHT, channel, 1);
    double scaled = (value_at(&p->recipes[X], offset_of(p, X, index)) - of.mean) * scale;
    return (expectation){scaled + value_of_channel(p, BIAS, channel, 0),
                         fabs(scaled) * scale_error + fabs(scale) * mean_slack};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 6 * (double)uw_count(&p->tensors[X]), .terms = 2};
}

static const case_line cases[] = {
    {"0x3x5", "training=*"},
    {"2x3x0", "training=*", .dtypes = F32},
    {"4x0x5", "training=1"},
    {"1x3"},
    {"2x1", "training=*"},
    {"5x1..18", "training=1", .dtypes = F16},
    {"2x3x1..34", "training=1", .dtypes = BF16},
    {"2x2x60..70", "training=*", .dtypes = F32},
    {"3x4x9x8", "training=* momentum=0.3 eps=0.01"},
    {"3x5x7x7", "training=*", .flavour = "narrow"},
    {"3x5x67", "training=*", .flavour = "bare", .dtypes = F32},
    {"3x1..9x5x7", "training=1", NHWC, .dtypes = F32},
    {"2x264x3x3", "training=*", NHWC, .dtypes = BF16},
    {"2x8x2x1x3x2x2x3", "training=1", NHWC},
    {"2x8x5x5", "training=1", .views = "dense,channels_last", .dtypes = F32},
    {"?9x?5x?200", "training=1", .dtypes = F32 | BF16},
    {"1500x24", "training=1", .dtypes = F16},
    {"5x2x4099", "training=1"},
    {"90000x1x1", "training=1", .dtypes = F32},
    {"7x2x3000", "training=1", .flavour = "far", .dtypes = F32},
    {"3000x4", "training=1", .flavour = "far", .dtypes = F32},
    {"1x1x10240", "training=1", .flavour = "spike"},
    {"2x3x70", "training=1", .flavour = "wide", .dtypes = F16},
    {"2x3x70", "training=*", .flavour = "nan"},
    {"2x2x4x20", "training=1", .dtypes = F32, .every_view = true},
    {"2x65535..65536x2", "training=1", .dtypes = F32, .tier = LARGE},
    {"65536x3x67", "training=1", .dtypes = F16, .tier = LARGE},
    {"32x96x55x55", "training=*", .tier = LARGE},
    {"32x100x56x56", "training=*", NHWC, .tier = LARGE},
    {"64x8x112x112", "training=1", .flavour = "far", .dtypes = F32, .tier = LARGE},
    {"64x8x112x112", "training=1", NHWC, .flavour = "far", .dtypes = F32, .tier = LARGE},
    {"64x3x224x224", "training=1", .dtypes = F32, .tier = LARGE},
    {"65x2048x16388", "training=1", .dtypes = BF16, .tier = HUGE},
    {"64x64x112x112", "training=1", .dtypes = F32, .tier = SCOREBOARD},
    {"128x256x56x56", "training=1", NHWC, .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 128x256x56x56 training NHWC"},
    {"256x1024x14x14", "training=1", .dtypes = F16, .tier = SCOREBOARD},
    {NULL},
};

const spec batchnorm_spec = {
    .shape_form = "NxC, with any more lengths after them",
    .least_rank = 2,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "64x64x12544",
    .simulator_shape = "8x4x1024",
    .describe = describe,
    .plant = plant,
    .solve = solve,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"batch", "channels", "pixels"},
                 {"y = (x - mean) * inv_std * weight + bias in each channel, where inv_std = 1 / "
                  "sqrt(variance + 1e-5); "
                  "new_running = 0.9 * running + 0.1 * the mean, or the unbiased variance"},
                 "training=1"},
};
