/* The functions and their derivatives in float64, and the inputs that both passes are checked on. */
#pragma once

#include "harness/spec.h"
#include "options.h"

typedef struct {
    double value, slope;
    double exponent; /* of the exponential in it, which magnifies the rounding of its argument by as much */
    double terms;    /* where the slope is a sum that can cancel, the size of its terms */
} curve;

static inline double logistic(double x) { return 1 / (1 + exp(-x)); }

static inline curve exponential_below_zero(double x, double scale, double alpha) {
    return x <= 0 ? (curve){scale * alpha * expm1(x), scale * alpha * exp(x), x} : (curve){scale * x, scale};
}

/* x times a gate that rises from 0 to 1. */
static inline curve gated(double x, double gate, double gate_slope, double exponent) {
    if (isinf(x)) return (curve){fmax(x, 0), x > 0};
    return (curve){x * gate, gate + x * gate_slope, x < 0 ? exponent : 0, gate + fabs(x * gate_slope)};
}

static inline curve curve_at(const problem *p, double x) {
    double alpha = p->options[ALPHA], root_two_pi = sqrt(2 * M_PI);
    if (isnan(alpha)) alpha = p->options[KIND] == UW_ACTIVATION_LEAKY_RELU ? 0.01 : 1;
    switch ((uw_activation_kind)p->options[KIND]) {
    case UW_ACTIVATION_RELU: return x <= 0 ? (curve){0, 0} : (curve){x, 1};
    case UW_ACTIVATION_LEAKY_RELU: return x > 0 ? (curve){x, 1} : (curve){alpha * x, alpha};
    case UW_ACTIVATION_ELU: return exponential_below_zero(x, 1, alpha);
    case UW_ACTIVATION_SELU: return exponential_below_zero(x, 1.0507009873554804934, 1.6732632423543772848);
    case UW_ACTIVATION_GELU:
        return gated(x, erfc(-x / sqrt(2)) / 2, exp(-x * x / 2) / root_two_pi, x * x / 2);
    case UW_ACTIVATION_GELU_TANH: {
        double u = 2 / root_two_pi * (x + 0.044715 * x * x * x),
               du = 2 / root_two_pi * (1 + 0.134145 * x * x);
        return gated(x, logistic(2 * u), du / (2 * cosh(u) * cosh(u)), 2 * u);
    }
    case UW_ACTIVATION_SIGMOID: return (curve){logistic(x), logistic(x) * logistic(-x), x};
    case UW_ACTIVATION_HARD_SIGMOID:
        return (curve){x <= -3 ? 0 : x >= 3 ? 1 : x / 6 + 0.5, x > -3 && x < 3 ? 1.0 / 6 : 0};
    case UW_ACTIVATION_TANH: return (curve){tanh(x), 1 / (cosh(x) * cosh(x)), x};
    case UW_ACTIVATION_SOFTPLUS:
        if (alpha * x > p->options[THRESHOLD]) return (curve){x, 1};
        return (curve){log1p(exp(alpha * x)) / alpha, logistic(alpha * x), alpha * x};
    default: return gated(x, logistic(x), logistic(x) * logistic(-x), x);
    }
}

/* Relative, however small the result. A 16-bit result may be off by an eighth of f16's rounding. */
static inline double error_of(const problem *p, curve c) {
    return F32_ROUNDING * (8 + 4 * fmin(fabs(c.exponent), 200)) + (p->dtype == UW_F32 ? 0 : 0x1p-14);
}

/* `up` is the tensor after `x`. */
static inline void describe_inputs(problem *p, int x) {
    p->tensors[x] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    if (p->options[KIND] == UW_ACTIVATION_SWIGLU) p->tensors[x + 1] = p->tensors[x];
    p->recipes[x].spread = has_flavour(p, "tails")   ? 15
                           : has_flavour(p, "far")   ? 110
                           : has_flavour(p, "small") ? 0.1F
                                                     : 5;
    if (has_flavour(p, "special")) p->recipes[x].kind = GIVEN;
}

/* For the flavour "special", in f32 or bf16. A bf16 is the top half of an f32. */
static inline void build_special_values(const problem *p, int x, void *array) {
    static const float values[] = {0, 3, 12, 20, 100, 1e-30F, 3e38F, INFINITY, NAN};
    size_t size = uw_dtype_size(p->dtype);
    for (int64_t i = 0; array && i < uw_count(&p->tensors[x]); i++) {
        float value = (i % 2 ? -1.0F : 1.0F) * values[i / 2 % (int64_t)(sizeof values / sizeof *values)];
        memcpy((char *)array + i * size, (char *)&value + sizeof value - size, size);
    }
}
