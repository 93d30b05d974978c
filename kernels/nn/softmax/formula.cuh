// Softmax as a formula for the row engine.
#pragma once

#include "device/rows/formula.cuh"
#include "masked.cuh"

template <typename T> struct softmax_formula {
    typedef T element;
    typedef exp_sum summary;
    static constexpr int INPUTS = 1, VECTORS = 0, OUTPUTS = 1;
    bool log;

    static FORMULA summary nothing() { return {LOWEST, 0}; }
    static FORMULA summary merge(summary a, summary b) { return merge_exp_sums(a, b); }
    FORMULA int64_t begin(int64_t row) const { return row; }
    template <typename Share> FORMULA summary summarise(int64_t, const Share &mine) const {
        return exp_sum_of(mine);
    }
    FORMULA normaliser finish(int64_t, summary all, bool) const { return normaliser_of(all, log); }
    FORMULA void write(normaliser by, const point &at, float *y) const { *y = normalise(at.in[0], by, log); }
};

static constexpr unsigned row_layout(int tensor, unsigned of_rows) {
    return tensor == MASK ? unsigned{UW_STRIDED} : of_rows;
}

template <typename T, typename Rung> static void run_rows(const uw_job *job) {
    row_operands<T> rows = row_operands_of<T>(job, row_shape_of(job), {X}, {Y});
    if (is_fused(job))
        Rung::run(job, rows, masked_softmax_of<T>(job));
    else
        Rung::run(job, rows, softmax_formula<T>{job->options[LOG] != 0});
}
