/* The rotation in float64, and the inputs that both passes are checked on. */
#pragma once

#include "harness/spec.h"
#include "rope.h"

static inline void describe(problem *p) {
    enum { LAST_POSITION = 131071 };
    uw_tensor x = uw_dense(NULL, p->dtype, p->rank, p->shape);
    if (p->any_order) x.shape[p->rank - 1] *= 2; /* an exercise counts pairs, so that any size will do */
    p->tensors[X] = uw_dense(NULL, p->dtype, p->rank, x.shape);
    if (has_flavour(p, "counted")) return;
    uw_dtype dtype = has_flavour(p, "i32") ? UW_I32 : UW_I64;
    p->tensors[POSITIONS] = has_flavour(p, "shared") ? uw_vector(NULL, dtype, p->shape[p->rank - 3])
                                                     : uw_dense(NULL, dtype, p->rank - 2, p->shape);
    if (has_flavour(p, "last"))
        use_integers(p, POSITIONS, LAST_POSITION, 1);
    else if (has_flavour(p, "far"))
        use_integers(p, POSITIONS, -(1 << 24), 1 << 25);
    else
        use_integers(p, POSITIONS, 0, LAST_POSITION + 1);
}

static inline double frequency_of(const double *options, double pair, double turning) {
    double frequency = 1 / pow(options[BASE], 2 * pair / turning), slowed = frequency / options[FACTOR];
    if (options[SCALING] != UW_ROPE_LLAMA3) return slowed;
    double wavelength = 2 * M_PI / frequency, length = options[ORIGINAL_LENGTH];
    double low = options[LOW_FREQ_FACTOR], high = options[HIGH_FREQ_FACTOR];
    if (wavelength < length / high) return frequency;
    if (wavelength > length / low) return slowed;
    double blend = (length / wavelength - low) / (high - low);
    return (1 - blend) * slowed + blend * frequency;
}

static inline expectation expect_turned(const problem *p, const int64_t *index, double direction) {
    int last = p->rank - 1, axes = p->tensors[POSITIONS].rank;
    line head = line_through(p, X, index, last);
    int64_t turning = p->options[ROTARY_DIM] != 0 ? (int64_t)p->options[ROTARY_DIM] : head.length,
            i = index[last];
    if (i >= turning) return (expectation){value_on(head, i)};

    bool halves = p->options[PAIRING] == UW_ROPE_HALVES;
    int64_t partner = halves ? (i + turning / 2) % turning : i ^ 1, pair = halves ? i % (turning / 2) : i / 2;
    double position = axes ? input_at(p, POSITIONS, index + last - 1 - axes) : (double)index[last - 2];
    double angle = direction * position * frequency_of(p->options, (double)pair, (double)turning);
    double mine = value_on(head, i), other = partner > i ? -value_on(head, partner) : value_on(head, partner);
    double error = F32_ROUNDING * (p->dtype == UW_F32 ? 6 : 24);
    return (expectation){mine * cos(angle) + other * sin(angle), error * (fabs(mine) + fabs(other))};
}

static inline cost cost_of(const problem *p) {
    return (cost){.flops = 3 * (double)uw_count(&p->tensors[X]), .terms = 8};
}
