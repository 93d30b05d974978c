// What the formulas of layernorm and rmsnorm share. Each comes with and without the residual.
#pragma once

#include "norm.cuh"

template <typename T, bool ADDS> DEVICE float value_of(const point &at) {
    return ADDS ? rounded_sum<T>(at.in[0], at.in[1]) : at.in[0];
}

template <template <typename, bool> typename Formula, typename T, typename Rung>
static void run_norm(const uw_job *job) {
    auto [rows, eps, means, rstds] = norm_job_of<T>(job);
    if (rows.shape.inputs == 2)
        Rung::run(job, rows, Formula<T, true>{1.0 / rows.length, eps, means, rstds});
    else
        Rung::run(job, rows, Formula<T, false>{1.0 / rows.length, eps, means, rstds});
}
