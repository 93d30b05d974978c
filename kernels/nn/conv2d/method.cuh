// A rung of the forward pass is a method, applied to the job's one convolution.
#pragma once

#include "conv2d.h"
#include "device/rung.cuh"

template <const method &METHOD> static const char *objection_of(const uw_job *job) {
    convolution c = forward_of(job);
    return METHOD.objection(&c);
}

template <const method &METHOD> static size_t scratch_bytes_of(const uw_job *job) {
    convolution c = forward_of(job);
    return METHOD.scratch_bytes(&job->gpu, &c);
}

template <const method &METHOD> static void run(const uw_job *job) {
    convolution c = forward_of(job);
    METHOD.launch(job, &c);
}
