// From the kind that the caller chose at run time to a kernel that was compiled for it alone.
#pragma once

#include "device/activations.cuh"
#include "device/rung.cuh"
#include "options.h"

// Calls `start.operator()<kind>(settings)`.
template <int CANDIDATE = 0, typename Start> static void with_kind(const uw_job *job, Start start) {
    activation_settings settings = {(float)job->options[ALPHA], (float)job->options[THRESHOLD]};
    if (job->options[KIND] == CANDIDATE)
        start.template operator()<(uw_activation_kind)CANDIDATE>(settings);
    else if constexpr (CANDIDATE + 1 < KINDS)
        with_kind<CANDIDATE + 1>(job, start);
}

template <uw_activation_kind F> constexpr bool IS_GATED = F == UW_ACTIVATION_SWIGLU;
