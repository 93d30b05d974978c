/* The spec that the gradients of layernorm and rmsnorm share. Include the op's header first. The statistics
 * are inputs like any other, so they need not be those of x. */
#pragma once

#include "kernels/nn/layernorm/reference.h"

/* "bare" has no weight and wants dx alone. "frozen" wants all but dx. "residual" has a dsum. */
static void describe(problem *p) {
    p->tensors[X] = p->tensors[DY] = like_x(p);
    p->tensors[RSTD] = uw_dense(NULL, UW_F32, leading_axes(p), p->shape);
    if (CENTRED) p->tensors[MEAN] = p->tensors[RSTD];
    if (!flavour_includes(p, "bare")) p->tensors[WEIGHT] = per_column(p);
    if (flavour_includes(p, "residual")) p->tensors[DSUM] = like_x(p);
    p->unwanted = flavour_includes(p, "bare")     ? 1U << DWEIGHT | 1U << DBIAS
                  : flavour_includes(p, "frozen") ? 1U << DX
                                                  : 0;
    if (flavour_includes(p, "weightless")) p->unwanted |= 1U << DWEIGHT;
    p->recipes[MEAN].dtype = p->recipes[RSTD].dtype = UW_F32;
    p->recipes[RSTD].centre = 1.5F;
    if (CENTRED && flavour_includes(p, "shifted")) p->recipes[X].centre = p->recipes[MEAN].centre = 10000;
}

static void plant(problem *p) {
    if (flavour_includes(p, "special")) plant_values(p, DY, width_of(p) / 2, 1, NAN);
}

static double normalised(const problem *p, int64_t row, int64_t column) {
    double mean = CENTRED ? input_value(p, MEAN, row) : 0;
    return (value_in(p, X, row, column, 0) - mean) * input_value(p, RSTD, row);
}

static double weighted(const problem *p, int64_t row, int64_t column) {
    return value_in(p, DY, row, column, 0) * value_in(p, WEIGHT, 0, column, 1);
}

static expectation sum_down(const problem *p, int64_t column) {
    int64_t rows = row_count_of(p);
    double sum = 0, squares = 0;
    for (int64_t row = 0; row < rows; row++) {
        double term = value_in(p, DY, row, column, 0) * (p->output == DBIAS ? 1 : normalised(p, row, column));
        sum += term;
        squares += term * term;
    }
    /* Partial sums stay near the root of the squares, unless many rows are one repeated row. */
    return (expectation){sum, sum_error(rows) * fmax(sqrt(squares), fabs(sum) / 16)};
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    int64_t width = width_of(p), number = number_in_output(p, index), row = number / width;
    if (p->output != DX) return sum_down(p, number);
    memo *known = &memos[row % MEMO_SLOTS];
    if (known->key != row + 1) {
        *known = (memo){row + 1};
        for (int64_t i = 0; i < width; i++) {
            known->values[0] += CENTRED ? weighted(p, row, i) / (double)width : 0;
            known->values[1] += weighted(p, row, i) * normalised(p, row, i) / (double)width;
        }
    }
    double rstd = input_value(p, RSTD, row), n = normalised(p, row, number % width);
    double dx = rstd * (weighted(p, row, number % width) - known->values[0] - n * known->values[1]);
    return (expectation){dx + value_in(p, DSUM, row, number % width, 0),
                         sum_error(width) * rstd * (1 + fabs(n))};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 12 * (double)uw_count(&p->tensors[X]), .terms = 6 + (double)row_count_of(p) / 64};
}

static const case_line cases[] = {
    {"0x5"},
    {"5x0"},
    {"3x1..70", .dtypes = BF16},
    {"70x1..9", .dtypes = F32},
    {"11x781", .flavour = "residual"},
    {"3x781", .flavour = "bare"},
    {"3x781", .flavour = "frozen"},
    {"3x40", .flavour = "weightless"},
    {"2x3584"},
    {"?40x?300"},
    {"150x2049", .dtypes = F16},
    {"2x3x4x10", "axes=2", "dense,transposed"},
    {"3x5x7", "axes=3"},
    {"3x2x24", .flavour = "residual", .dtypes = BF16, .every_view = true},
    {"3x4095..4097", .dtypes = F32},
    {"9x9001", .views = "offset,dense", .flavour = "residual", .dtypes = BF16},
    {"3x301", .flavour = "shifted", .dtypes = F32},
    {"4x301", .flavour = "special"},
    {"65535..65536x5", .dtypes = F32, .tier = LARGE},
    {"3000x4097", .flavour = "residual", .tier = LARGE},
    {"5000x768", .dtypes = F32, .tier = LARGE},
    {"100x50257", .dtypes = BF16, .tier = LARGE},
    {"?9x?600000", .dtypes = F32, .tier = LARGE},
    {"262209x8192", .flavour = "bare", .dtypes = BF16, .tier = HUGE},
    {"16384x4096", .dtypes = BF16, .tier = SCOREBOARD},
    {"65536x768", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

#define NORM_GRADIENT_SPEC                                                                                   \
    {                                                                                                        \
        .shape_form = "any shape", .least_rank = 1, .most_rank = UW_MAX_RANK, .gpu_shape = "16384x4096",     \
        .simulator_shape = "64x1024", .describe = describe, .plant = plant, .expect = expect,                \
        .cost = cost_of, .cases = cases                                                                      \
    }
