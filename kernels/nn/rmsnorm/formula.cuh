// RMSNorm as a formula for the row engine. Its summary is one number, and nothing in it can cancel.
#pragma once

#include "rmsnorm.h"

#include "kernels/nn/layernorm/on_rows.cuh"

template <typename T, bool ADDS> struct rmsnorm_formula {
    typedef T element;
    typedef float summary;
    static constexpr int INPUTS = 1 + ADDS, VECTORS = 1, OUTPUTS = 1 + ADDS;
    double per_column; // 1 / length
    float eps, *means, *rstds;

    static FORMULA summary nothing() { return 0; }
    static FORMULA summary merge(summary a, summary b) { return a + b; }
    FORMULA int64_t begin(int64_t row) const { return row; }

    template <typename Share> FORMULA summary summarise(int64_t, const Share &mine) const {
        float squares = 0;
        for_each(mine, [&](const point &at) { squares += value_of<T, ADDS>(at) * value_of<T, ADDS>(at); });
        return squares;
    }

    FORMULA float finish(int64_t row, summary squares, bool leader) const {
        float rstd = rsqrtf(squares * (float)per_column + eps);
        if (leader && rstds) rstds[row] = rstd;
        return rstd;
    }

    FORMULA void write(float rstd, const point &at, float *out) const {
        out[0] = value_of<T, ADDS>(at) * rstd * at.vector[0];
        if constexpr (ADDS) out[1] = value_of<T, ADDS>(at);
    }
};

template <typename T, typename Rung> static void run_rows(const uw_job *job) {
    run_norm<rmsnorm_formula, T, Rung>(job);
}
