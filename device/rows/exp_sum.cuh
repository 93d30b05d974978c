// The summary behind softmax and cross-entropy: a row's maximum, which is subtracted so that exp cannot
// overflow, and the sum of the exponentials.
#pragma once

#include "device/ptx/math.cuh"

#include <float.h>

struct alignas(8) exp_sum {
    float max, sum;
};

// Not -inf: a masked element would then give exp(-inf + inf), which is NaN.
constexpr float LOWEST = -FLT_MAX;

DEVICE float exp_below(float x, float max) { return fast_exp2((x - max) * LOG2_E); }

// Each sum is rescaled to the larger maximum.
DEVICE exp_sum merge_exp_sums(exp_sum a, exp_sum b) {
    float max = fmaxf(a.max, b.max);
    return {max, a.sum * exp_below(a.max, max) + b.sum * exp_below(b.max, max)};
}

// Of the first input, over a thread's share of a row.
template <typename Share> DEVICE exp_sum exp_sum_of(const Share &mine) {
    exp_sum of_mine = {fmaxf(largest_of(mine), LOWEST), 0};
    for_each(mine, [&](const auto &at) { of_mine.sum += exp_below(at.in[0], of_mine.max); });
    return of_mine;
}
