// The mean and variance of many numbers, in parts that can be merged. Sums of x and x * x would do in exact
// arithmetic, but where the mean is large their difference cancels and leaves only rounding errors.
#pragma once

#include "device/types.cuh"

struct moments {
    float count, mean;
    float squares; // the sum of (x - mean)^2
};

// From the sums of x - shift and of its square. They cancel little if `shift` is one of the numbers.
DEVICE moments moments_around(float shift, float count, float sum, float sum_of_squares) {
    if (count == 0) return {};
    float offset = __fdividef(sum, count), squares = sum_of_squares - sum * offset;
    return {count, shift + offset, squares < 0 ? 0 : squares};
}

// Chan, Golub and LeVeque's update. Swapping a and b changes no bit, so all lanes of a reduction agree.
DEVICE moments merge_moments(moments a, moments b) {
    bool a_leads = a.count > b.count || (a.count == b.count && a.mean < b.mean);
    moments major = a_leads ? a : b, minor = a_leads ? b : a;
    if (minor.count == 0) return major;
    float count = a.count + b.count, gap = minor.mean - major.mean,
          step = gap * __fdividef(minor.count, count);
    return {count, major.mean + step, a.squares + b.squares + gap * step * major.count};
}
