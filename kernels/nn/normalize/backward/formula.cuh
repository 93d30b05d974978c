// With y = x / n, dx = dy / n - (dy . x) / n^2 times the slope of n. That slope is x / n for L2, the sign of
// x for L1, and zero where eps stands in for n.
#pragma once

#include "../norm.cuh"
#include "device/rows/formula.cuh"

template <typename T> struct normalize_gradient {
    typedef T element;
    static constexpr int INPUTS = 2, VECTORS = 0, OUTPUTS = 1; // x and dy
    struct summary {
        float powers, dot;
    };
    struct weights {
        float of_dy, of_slope;
    };
    norm_rule rule;

    static FORMULA summary nothing() { return {}; }
    static FORMULA summary merge(summary a, summary b) { return {a.powers + b.powers, a.dot + b.dot}; }
    FORMULA int64_t begin(int64_t row) const { return row; }

    template <typename Share> FORMULA summary summarise(int64_t, const Share &mine) const {
        summary sums = {};
        for_each(mine, [&](const point &at) {
            sums = merge(sums, {power_of(rule, at.in[0]), at.in[0] * at.in[1]});
        });
        return sums;
    }

    FORMULA weights finish(int64_t, summary all, bool) const {
        float norm = norm_from(rule, all.powers), scale = scale_for(rule, norm);
        return {scale, norm < rule.eps ? 0 : all.dot * scale * scale * (rule.l1 ? 1 : scale)};
    }

    FORMULA void write(weights by, const point &at, float *dx) const {
        float x = at.in[0], slope = rule.l1 ? copysignf(x != 0, x) : x;
        *dx = at.in[1] * by.of_dy - slope * by.of_slope;
    }
};

static inline row_shape row_shape_of(const uw_job *job) { return rows_of_x_and_dy(job); }
static constexpr unsigned row_layout(int, unsigned of_rows) { return of_rows; }

template <typename T, typename Rung> static void run_rows(const uw_job *job) {
    Rung::run(job, row_operands_of<T>(job, rows_of_x_and_dy(job), {SAVED_X, DY}, {DX}),
              normalize_gradient<T>{rule_of(job)});
}
