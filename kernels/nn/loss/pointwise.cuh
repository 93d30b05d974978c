// The losses of one element x and its target t, and their slopes. A kernel that is a template over the kind
// passes a constant here, and keeps one case of the switch.
#pragma once

#include "settings.cuh"

DEVICE float pointwise_loss(uw_loss_kind kind, const settings &s, float x, float t) {
    float error = x - t;
    switch (kind) {
    case UW_LOSS_MSE: return error * error;
    case UW_LOSS_HUBER: {
        float within = fminf(fabsf(error), s.delta);
        return within * (fabsf(error) - within / 2);
    }
    case UW_LOSS_HINGE: return at_least_zero(fmaf(-x, t, s.margin));
    case UW_LOSS_HINGE_EMBEDDING: return (t != -1 ? x : 0) + (t != 1 ? at_least_zero(s.margin - x) : 0);
    default: return s.log_target ? __expf(t) * (t - x) : t * ((t == 0 ? 0 : __logf(t)) - x);
    }
}

struct slopes {
    float of_x, of_target;
};

DEVICE slopes pointwise_slopes(uw_loss_kind kind, const settings &s, float x, float t) {
    float error = x - t;
    switch (kind) {
    case UW_LOSS_MSE: return {2 * error, -2 * error};
    case UW_LOSS_HUBER: {
        float clamped = fabsf(error) > s.delta ? copysignf(s.delta, error) : error;
        return {clamped, -clamped};
    }
    case UW_LOSS_HINGE: return fmaf(-x, t, s.margin) >= 0 ? slopes{-t, -x} : slopes{0, 0};
    case UW_LOSS_HINGE_EMBEDDING: return {(float)(t != -1) - (t != 1 && x <= s.margin), 0};
    default:
        return s.log_target ? slopes{-__expf(t), __expf(t) * (1 - error)} : slopes{-t, 1 + __logf(t) - x};
    }
}

#define FOR_POINTWISE_KIND(kind, kernel, T)                                                                  \
    ((kind) == UW_LOSS_MSE     ? kernel<T, UW_LOSS_MSE>                                                      \
     : (kind) == UW_LOSS_HUBER ? kernel<T, UW_LOSS_HUBER>                                                    \
     : (kind) == UW_LOSS_HINGE ? kernel<T, UW_LOSS_HINGE>                                                    \
     : (kind) == UW_LOSS_KL    ? kernel<T, UW_LOSS_KL>                                                       \
                               : kernel<T, UW_LOSS_HINGE_EMBEDDING>)

static inline const char *unless_pointwise(const uw_job *job) {
    return is_pointwise(job->options) ? nullptr : "this loss needs a whole row";
}
