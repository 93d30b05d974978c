#include "harness/spec.h"

#include "nudft.h"

#include <complex.h>

/* A problem's shape is the image's, and then the number of samples. */
static int axes_of(const problem *p) { return p->rank - 1; }
static int64_t samples_of(const problem *p) { return p->shape[axes_of(p)]; }
static bool goes_forward(const problem *p) { return (int)p->options[DIRECTION] == FORWARD; }

static void describe(problem *p) {
    int axes = axes_of(p);
    int64_t shape[UW_MAX_RANK];
    memcpy(shape, p->shape, sizeof shape);
    shape[axes] = 2;
    for (int i = 0; i < MOST_AXES; i++)
        p->options[COLUMNS - i] = i < axes && !goes_forward(p) ? (double)shape[axes - 1 - i] : NAN;
    p->tensors[X] = goes_forward(p) ? uw_dense(NULL, p->dtype, p->rank, shape)
                                    : uw_matrix(NULL, p->dtype, samples_of(p), 2);
    p->tensors[K] = uw_matrix(NULL, p->dtype, samples_of(p), axes);
    p->recipes[K].spread = has_flavour(p, "aliased") ? 1000 : 0.5F;
    p->recipes[X].spread = has_flavour(p, "loud") ? 1e30F : has_flavour(p, "faint") ? 1e-30F : 1;
    if (has_flavour(p, "silent")) p->recipes[X].spread = 0;
}

static void plant(problem *p) {
    if (has_flavour(p, "infinite_value")) /* a learner need not turn it into NaN */
        plant_values(p, X, 3, 1, p->any_order ? NAN : INFINITY);
    if (has_flavour(p, "nan_frequency")) plant_values(p, K, 2, 1, NAN);
    if (has_flavour(p, "infinite_frequency")) plant_values(p, K, 3, 1, -INFINITY);
    if (has_flavour(p, "peak")) plant_values(p, X, 4, 1, 1e6F);
    if (!has_flavour(p, "nyquist")) return;
    plant_values(p, K, 0, axes_of(p), 0.5F);
    plant_values(p, K, axes_of(p), axes_of(p), -0.5F);
    plant_values(p, K, 2 * (int64_t)axes_of(p), axes_of(p), 0);
}

/* The inputs, read once: x, and then k. */
typedef struct {
    double norm; /* of x */
    float values[];
} inputs;

static void *solve(const problem *p) {
    int64_t of_x = uw_count(&p->tensors[X]), of_k = uw_count(&p->tensors[K]);
    inputs *in = allocate(1, sizeof *in + (of_x + of_k) * sizeof(float));
    for (int64_t i = 0; i < of_x; i++) {
        in->values[i] = (float)input_value(p, X, i);
        in->norm += (double)in->values[i] * in->values[i];
    }
    for (int64_t i = 0; i < of_k; i++) in->values[of_x + i] = (float)input_value(p, K, i);
    in->norm = sqrt(in->norm);
    return in;
}

static int64_t terms_of(const problem *p) { return uw_count(&p->tensors[X]) / 2; }

/* Also finds the largest squared magnitude that the sum has on the way. */
static double complex sum_for(const problem *p, const int64_t *index, double *peak) {
    const float *x = ((const inputs *)p->solution)->values, *frequencies = x + 2 * terms_of(p);
    int axes = axes_of(p);
    bool forward = goes_forward(p);
    int64_t voxel[MOST_AXES] = {0};
    if (!forward) memcpy(voxel, index, axes * sizeof *voxel);
    double complex sum = 0;
    for (int64_t n = 0, terms = terms_of(p); n < terms; n++) {
        const float *k = frequencies + (forward ? index[0] : n) * axes;
        double turns = 0;
        for (int i = 0; i < axes; i++) turns += k[i] * (double)(voxel[i] - (p->shape[i] >> 1));
        if (!isfinite(turns + x[2 * n] + x[2 * n + 1])) return NAN * (1 + I);
        double radians = (forward ? -2 : 2) * M_PI * (turns - floor(turns));
        sum += (x[2 * n] + I * x[2 * n + 1]) * (cos(radians) + I * sin(radians));
        *peak = fmax(*peak, creal(sum) * creal(sum) + cimag(sum) * cimag(sum));
        for (int i = axes - 1; forward && i >= 0 && ++voxel[i] == p->shape[i]; i--) voxel[i] = 0;
    }
    return sum;
}

/* A term has a few roundings and up to two of the hardware's phasors, and then comes a chain of additions.
 * Unlike terms err at random, and add up as the norm of x does. Equal terms round the same way every time,
 * and n of them make a sum of sqrt(n) norms. A learner may work out angles in f32. */
static double slack_of(const problem *p, double largest_sum) {
    double norm = ((const inputs *)p->solution)->norm,
           like_terms = largest_sum > norm ? pow(largest_sum / norm, 2) : 0;
    double roundings = 48 + 2 * sqrt((double)terms_of(p)) + like_terms / 2;
    for (int i = 0; p->any_order && i < axes_of(p); i++)
        roundings += 2 * M_PI * p->recipes[K].spread * (double)p->shape[i];
    return F32_ROUNDING * roundings * fmax(norm, largest_sum);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    int64_t key = 0;
    int last = p->tensors[Y].rank - 1;
    for (int i = 0; i < last; i++) key = key * p->tensors[Y].shape[i] + index[i];
    if (memos->key != key + 1) {
        double peak = 0;
        double complex sum = sum_for(p, index, &peak);
        memos[0] = (memo){key + 1, {creal(sum), cimag(sum)}};
        memos[1].values[0] = slack_of(p, sqrt(peak));
    }
    return (expectation){memos[0].values[index[last]], memos[1].values[0]};
}

/* The fewest flops of any rung: a complex number times a real factor. A term of the reference costs about as
 * much as several reads. */
static cost cost_of(const problem *p) {
    double terms = (double)terms_of(p), outputs = (double)uw_count(&p->tensors[Y]) / 2;
    return (cost){4 * terms * outputs, 4 * terms, .tensor_passes = 3};
}

#define BOTH "direction=*"

static const case_line cases[] = {
    {"0x3x4", BOTH},
    {"3x0x4", BOTH},
    {"3x4x0", BOTH},
    {"1..2x1..2x1..3x1", BOTH},
    {"7..8x5", BOTH},
    {"3x4x5", BOTH, .every_view = true},
    {"2x3x4x5", BOTH, "transposed"},
    {"1x129x3", BOTH},
    {"5x13x2x3", BOTH},
    {"2x3x129", BOTH},
    {"2x3x300", .views = "dense,repeated"},
    {"2x2050", .views = "offset"},
    {"3x5x7", BOTH, .flavour = "aliased"},
    {"3x4x7", BOTH, .flavour = "nyquist"},
    {"3x4x7", BOTH, .flavour = "loud"},
    {"3x4x7", BOTH, .flavour = "faint"},
    {"3x4x7", BOTH, .flavour = "silent"},
    {"3x4x7", BOTH, .flavour = "peak"},
    {"3x4x7", BOTH, .flavour = "infinite_value"},
    {"3x4x7", BOTH, .flavour = "nan_frequency"},
    {"3x4x7", BOTH, .flavour = "infinite_frequency"},
    {"3x1..70x9", BOTH, .tier = LARGE},
    {"?40x?40x?40x?500", BOTH, .tier = LARGE},
    {"?300x?300x?2000", BOTH, .tier = LARGE},
    {"65x257x781", BOTH, .tier = LARGE, .every_view = true},
    {"65535..65536x2x3", BOTH, .tier = LARGE},
    {"100001x70", BOTH, .tier = LARGE},
    {"5x130x140001", BOTH, .tier = LARGE},
    {"5x6x69696", .views = "dense,repeated", .tier = LARGE},
    {"1025x1024x1025x3", .tier = HUGE},
    {"128x128x128x284592", .tier = SCOREBOARD, .label = "f32 128x128x128 284592 samples"},
    {"512x512x32768", .tier = SCOREBOARD, .label = "f32 512x512 32768 samples"},
    {"512x512x32768", "direction=forward", .tier = SCOREBOARD, .label = "f32 512x512 32768 samples forward"},
    {NULL},
};

const spec nudft_spec = {
    .shape_form = "the image's 1 to 3 lengths x samples",
    .least_rank = 2,
    .most_rank = 4,
    .gpu_shape = "512x512x32768",
    .simulator_shape = "64x128x64",
    .omits_usual_choices = true,
    .has_unordered_sums = true,
    .describe = describe,
    .plant = plant,
    .solve = solve,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise =
        {{"rows", "columns", "samples"},
         {"y[r][c] = the sum over m of x[m] exp(2 pi i (k[m][0] (r - rows / 2) + k[m][1] (c - columns / "
          "2))), where the halves round down, and x and y hold real and imaginary parts in turn"}},
};
