// A batch of systems a x = b. For an inverse, b is the identity and is not stored.
#pragma once

#include "device/reduce.cuh"
#include "device/rung.cuh"
#include "solve.h"

enum task { SOLVE, INVERT };

struct systems {
    float *x;
    int *info; // or null
    const float *a, *b;
    int64_t count, n, k;
};

static inline systems systems_of(const uw_job *job, task what) {
    const int64_t *shape = job->tensors[X].shape;
    return {data<float>(job, X),
            data<int>(job, INFO),
            data<float>(job, A),
            what == SOLVE ? data<float>(job, B) : nullptr,
            shape[0],
            shape[1],
            shape[2]};
}
