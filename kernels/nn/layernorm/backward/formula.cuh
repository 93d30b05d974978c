// With n = (x - mean) * rstd and g = dy * weight, and means taken along the row:
//
//     dx = rstd * (g - mean(g) - n * mean(g * n)) + dsum      dweight = the sum of dy * n down each column
//                                                             dbias = the sum of dy
//
// RMSNorm has no mean, so it lacks the term mean(g). Include the op's own header first.
#pragma once

#include "device/rows/column_sums.cuh"

template <typename T, bool CENTRE> struct norm_gradient {
    typedef T element;
    typedef float2 summary;
    static constexpr int INPUTS = 3, VECTORS = 1, OUTPUTS = 1, COLUMN_SUMS = 1 + CENTRE;
    float per_column; // 1 / length
    const float *means, *rstds;

    struct statistics {
        float mean, rstd, mean_g, mean_gn;
    };

    static FORMULA summary nothing() { return {0, 0}; }
    static FORMULA summary merge(summary a, summary b) { return {CENTRE ? a.x + b.x : 0, a.y + b.y}; }
    FORMULA statistics begin(int64_t row) const { return {CENTRE ? means[row] : 0, rstds[row]}; }

    template <typename Share> FORMULA summary summarise(statistics of_row, const Share &mine) const {
        summary sums = nothing();
        for_each(mine, [&](const point &at) {
            float g = at.in[1] * at.vector[0];
            sums = merge(sums, {g, g * (at.in[0] - of_row.mean)});
        });
        return sums;
    }

    FORMULA statistics finish(statistics of_row, summary all, bool) const {
        return {of_row.mean, of_row.rstd, CENTRE ? all.x * per_column : 0, all.y * of_row.rstd * per_column};
    }

    FORMULA void write(statistics of_row, const point &at, float *out) const {
        float n = (at.in[0] - of_row.mean) * of_row.rstd, dy = at.in[1];
        out[0] = of_row.rstd * (dy * at.vector[0] - of_row.mean_g - n * of_row.mean_gn) + at.in[2];
        out[1] = dy * n;
        if constexpr (CENTRE) out[2] = dy;
    }
};

template <typename T, bool CENTRE> constexpr bool LAST_INPUT_IS_OPTIONAL<norm_gradient<T, CENTRE>> = true;

static inline row_shape row_shape_of(const uw_job *job) { return {&job->tensors[X], 3}; }

static constexpr unsigned row_layout(int tensor, unsigned of_rows) {
    return tensor == DX || tensor == DY || tensor == X || tensor == DSUM ? of_rows : unsigned{UW_DENSE};
}

template <typename T, typename Rung> static void run_rows(const uw_job *job) {
    row_operands<T> rows = row_operands_of<T>(job, row_shape_of(job), {X, DY, DSUM}, {DX});
    rows.vector[0] = row_vector_of<T>(job, WEIGHT, 1);
    norm_gradient<T, CENTRED> formula = {1.0f / rows.length, data<float>(job, MEAN), data<float>(job, RSTD)};
    Rung::run(job, rows, formula, data<T>(job, DWEIGHT), data<T>(job, DBIAS));
}
