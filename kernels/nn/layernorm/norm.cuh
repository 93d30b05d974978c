// What the plain rungs of layernorm and rmsnorm share. Include layernorm.h or rmsnorm.h first.
#pragma once

#include "device/reduce.cuh"
#include "device/rows/formula.cuh"
#include "shape.h"

#include <float.h>

static constexpr unsigned row_layout(int tensor, unsigned of_rows) {
    return tensor == Y || tensor == SUM || tensor == X || tensor == RESIDUAL ? of_rows : unsigned{UW_DENSE};
}

static inline float eps_of(const uw_job *job) {
    return isnan(job->options[EPS]) ? FLT_EPSILON : job->options[EPS];
}

// The inputs are x and the residual, the outputs y and their sum, and the vectors the weight and the bias.
template <typename T> static row_operands<T> norm_operands(const uw_job *job) {
    row_operands<T> rows = row_operands_of<T>(job, row_shape_of(job), {X, RESIDUAL}, {Y, SUM});
    rows.vector[0] = row_vector_of<T>(job, WEIGHT, 1);
    rows.vector[1] = row_vector_of<T>(job, BIAS, 0);
    return rows;
}

// The sum is rounded before it is normalised, as it would be between two separate ops.
template <typename T> DEVICE float rounded_sum(float x, float residual) { return T(x + residual); }

template <typename T, bool CENTRE> struct norm_job {
    row_operands<T> rows;
    float eps, *means, *rstds;
};

template <typename T> static norm_job<T, CENTRED> norm_job_of(const uw_job *job) {
    return {norm_operands<T>(job), eps_of(job), data<float>(job, MEAN), data<float>(job, RSTD)};
}

template <typename T> DEVICE float value_at(const row_operands<T> &rows, int64_t row, int64_t i) {
    float x = row_of(rows.in[0], row)[i];
    return rows.in[1].data ? rounded_sum<T>(x, row_of(rows.in[1], row)[i]) : x;
}

// The plain rungs measure a row from its first element. That keeps their sums small when the mean is large.
template <typename T, bool CENTRE> DEVICE float origin_of(const norm_job<T, CENTRE> &job, int64_t row) {
    return CENTRE && job.rows.length ? value_at(job.rows, row, 0) : 0;
}

struct row_statistics {
    float origin, mean, rstd; // the mean is measured from the origin
};

template <typename T, bool CENTRE>
DEVICE void save_statistics(const norm_job<T, CENTRE> &job, int64_t row, row_statistics of_row) {
    if (job.means) job.means[row] = of_row.origin + of_row.mean;
    if (job.rstds) job.rstds[row] = of_row.rstd;
}

template <typename T>
DEVICE void write_element(const row_operands<T> &rows, int64_t row, int64_t i, row_statistics of_row) {
    float value = value_at(rows, row, i), normalised = (value - of_row.origin - of_row.mean) * of_row.rstd;
    row_of(rows.out[0], row)[i] = normalised * element_of(rows.vector[0], i) + element_of(rows.vector[1], i);
    if (rows.out[1].data) row_of(rows.out[1], row)[i] = value;
}

#define PLAIN_NORM_RUNG(op, rung, its_idea)                                                                  \
    RUNG(op##_##rung) = {                                                                                    \
        .name = #rung,                                                                                       \
        .idea = its_idea,                                                                                    \
        .architectures = UW_ANY_GPU,                                                                         \
        .layouts = {FOUR_ROW_LAYOUTS(0, UW_ROWS), FOUR_ROW_LAYOUTS(4, UW_ROWS)},                             \
        .launch = EACH_FLOAT(run),                                                                           \
    }
