#include "../spec_channels.h"
#include "batchnorm_backward.h"

/* The formula holds for any saved statistics, so they are random too. */
static void describe(problem *p) {
    float centre = has_flavour(p, "far") ? 5774 : 0.5F;
    p->tensors[X] = p->tensors[DY] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    p->recipes[X].centre = centre;
    p->recipes[DY].centre = 0.25F;
    describe_vector(p, MEAN, UW_F32, centre, 0.25F);
    describe_vector(p, INV_STD, UW_F32, 1.75F, 0.5F);
    describe_vector(p, WEIGHT, has_flavour(p, "narrow") ? p->dtype : UW_F32, 0, 1);
    if (has_flavour(p, "bare")) p->tensors[WEIGHT] = (uw_tensor){0};
    p->unwanted = has_flavour(p, "bare") ? 1 << DWEIGHT | 1 << DBIAS : has_flavour(p, "no_dx") ? 1 << DX : 0;
}

static void plant(problem *p) {
    if (has_flavour(p, "nan")) plant_values(p, X, uw_count(&p->tensors[X]) - 1, 1, NAN);
}

typedef struct {
    expectation dbias, dweight;
} channel_sums;

static channel_sums sum_channel(const problem *p, int64_t channel) {
    double mean = input_value(p, MEAN, channel), inv_std = input_value(p, INV_STD, channel);
    double error = F32_ROUNDING * (16 + cbrt((double)values_per_channel(p)) / 4);
    channel_sums sums = {0};
    for (int64_t number = 0, lines = lines_per_channel(p); number < lines; number++) {
        line x = line_of_channel(p, X, channel, number), dy = line_of_channel(p, DY, channel, number);
        for (int64_t i = 0; i < x.length; i++) {
            double gradient = value_on(dy, i), product = gradient * (value_on(x, i) - mean) * inv_std;
            sums.dbias.value += gradient;
            sums.dbias.slack += error * fabs(gradient);
            sums.dweight.value += product;
            sums.dweight.slack += error * fabs(product);
        }
    }
    return sums;
}

static void *solve(const problem *p) {
    channel_sums *all = calloc(p->shape[1] + 1, sizeof *all);
#pragma omp parallel for if (uw_count(&p->tensors[X]) > 1 << 16)
    for (int64_t c = 0; c < p->shape[1]; c++) all[c] = sum_channel(p, c);
    return all;
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    int64_t channel = index[p->output == DX];
    channel_sums sums = ((const channel_sums *)p->solution)[channel];
    if (p->output != DX) return p->output == DBIAS ? sums.dbias : sums.dweight;

    double inv_std = input_value(p, INV_STD, channel),
           gain = inv_std * value_of_channel(p, WEIGHT, channel, 1);
    double dy = value_at(&p->recipes[DY], offset_of(p, DY, index)), slack = 4 * F32_ROUNDING * fabs(dy);
    if (p->options[TRAINING] == 0) return (expectation){gain * dy, fabs(gain) * slack};
    double z = (value_at(&p->recipes[X], offset_of(p, X, index)) - input_value(p, MEAN, channel)) * inv_std;
    double count = (double)values_per_channel(p);
    return (expectation){gain * (dy - (sums.dbias.value + z * sums.dweight.value) / count),
                         fabs(gain) * (slack + (sums.dbias.slack + fabs(z) * sums.dweight.slack) / count)};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 9 * (double)uw_count(&p->tensors[X]), .terms = 2};
}

static const case_line cases[] = {
    {"0x3x5", "training=*"},
    {"2x3x0", "training=*", .dtypes = F32},
    {"4x0x5", "training=1"},
    {"5x1..10", "training=1", .dtypes = F16},
    {"2x3x1..18", "training=1", .dtypes = BF16},
    {"2x2x62..68", "training=*", .dtypes = F32},
    {"3x5x7x7", "training=*", .flavour = "narrow"},
    {"3x5x67", "training=*", .flavour = "bare", .dtypes = F32},
    {"3x5x67", "training=*", .flavour = "no_dx", .dtypes = F32},
    {"3x1..9x5x7", "training=1", NHWC, .dtypes = F32},
    {"2x264x3x3", "training=*", NHWC, .dtypes = BF16},
    {"2x8x5x5", "training=1", .views = "channels_last,dense,dense,dense,channels_last", .dtypes = F32},
    {"?9x?5x?200", "training=1", .dtypes = F32 | BF16},
    {"1500x24", "training=1", .dtypes = F16},
    {"5x2x4099", "training=1"},
    {"7x2x1000", "training=1", .flavour = "far", .dtypes = F32},
    {"2x3x70", "training=*", .flavour = "nan"},
    {"2x2x4x20", "training=1", .dtypes = F32, .every_view = true},
    {"2x65535..65536x2", "training=1", .dtypes = F32, .tier = LARGE},
    {"32x96x55x55", "training=*", .tier = LARGE},
    {"32x100x56x56", "training=1", NHWC, .tier = LARGE},
    {"64x3x224x224", "training=1", .dtypes = F32, .tier = LARGE},
    {"65x2048x16388", "training=1", .flavour = "no_dx", .dtypes = BF16, .tier = HUGE},
    {"64x64x112x112", "training=1", .dtypes = F32, .tier = SCOREBOARD},
    {"128x256x56x56", "training=1", NHWC, .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 128x256x56x56 training NHWC"},
    {NULL},
};

const spec batchnorm_backward_spec = {
    .shape_form = "NxC, with any more lengths after them",
    .least_rank = 2,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "64x64x112x112",
    .simulator_shape = "8x4x32x32",
    .describe = describe,
    .plant = plant,
    .solve = solve,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
