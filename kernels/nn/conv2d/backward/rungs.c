/* A rung of the backward pass pairs one of the forward pass's methods, for dx, with one for the weight. Their
 * kernels run one after another, so they take turns with the scratch memory. */
#include "conv2d_backward.h"

#include "core/op.h"

convolution uw_problem_of_dx(const uw_job *job) { return uw_convolution_of(job, DY, DX, WEIGHT, DBIAS); }
convolution uw_problem_of_dweight(const uw_job *job) { return uw_convolution_of(job, DY, X, DWEIGHT, DBIAS); }

static int64_t count_phases(const uw_job *job, const convolution *c) {
    return uw_has_elements(&job->tensors[DX]) ? uw_count_phases(c) : 0;
}

/* Where the patches suit it, TMA's method gives way to the halo's, phase by phase. */
static const method *method_for(const uw_job *job, const method *usual, const convolution *phase) {
    return usual == &uw_by_tma && uw_suits_halo(&job->gpu, phase) ? &uw_by_halo : usual;
}

static const weight_method *weight_method_for(const uw_job *job, const weight_method *usual) {
    if (uw_has_elements(&job->tensors[DWEIGHT])) return usual;
    return uw_has_elements(&job->tensors[DBIAS]) ? &uw_bias_by_threads : NULL;
}

static const char *objection_of(const uw_job *job, const method *by) {
    convolution c = uw_problem_of_dx(job);
    for (int64_t i = 0; i < count_phases(job, &c); i++) {
        convolution phase = uw_phase(&c, i);
        const char *why = uw_has_elements(&phase.out) ? by->objection(&phase) : NULL;
        if (why) return why;
    }
    c = uw_problem_of_dweight(job);
    return uw_has_elements(&job->tensors[DWEIGHT]) ? by->objection(&c) : NULL;
}

typedef struct {
    const method *for_x;
    const weight_method *for_weight;
} pairing;

static pairing pairing_of(const uw_rung *rung) {
    if (rung == &uw_conv2d_backward_strips) return (pairing){&uw_by_strips, &uw_weights_by_threads};
    if (rung == &uw_conv2d_backward_tma) return (pairing){&uw_by_tma, &uw_weights_by_tma};
    return (pairing){rung == &uw_conv2d_backward_mma ? &uw_by_mma : &uw_by_cuda_cores,
                     &uw_weights_by_gathering};
}

static size_t scratch_bytes(const uw_job *job) {
    pairing pair = pairing_of(job->rung);
    const weight_method *for_weight = weight_method_for(job, pair.for_weight);
    convolution c = uw_problem_of_dweight(job);
    size_t most = for_weight ? for_weight->scratch_bytes(&job->gpu, &c) : 0;
    c = uw_problem_of_dx(job);
    for (int64_t i = 0; pair.for_x->scratch_bytes && i < count_phases(job, &c); i++) {
        convolution phase = uw_phase(&c, i);
        size_t bytes = pair.for_x->scratch_bytes(&job->gpu, &phase);
        most = bytes > most ? bytes : most;
    }
    return most;
}

static void launch_dx(const uw_job *job, const method *usual) {
    convolution c = uw_problem_of_dx(job);
    if (uw_skips_pixels(&c)) uw_add_parts(job, &c.in, &c.in, 0, 0); /* a sum of nothing */
    for (int64_t i = 0; i < uw_count_phases(&c); i++) {
        convolution phase = uw_phase(&c, i);
        if (uw_has_elements(&phase.out)) method_for(job, usual, &phase)->launch(job, &phase);
    }
}

static void launch(const uw_job *job) {
    pairing pair = pairing_of(job->rung);
    if (uw_has_elements(&job->tensors[DX])) launch_dx(job, pair.for_x);
    const weight_method *for_weight = weight_method_for(job, pair.for_weight);
    convolution c = uw_problem_of_dweight(job);
    if (for_weight) for_weight->launch(job, &c);
}

static const char *gathering_objection(const uw_job *job) { return objection_of(job, &uw_by_cuda_cores); }
static const char *tma_objection(const uw_job *job) { return objection_of(job, &uw_by_tma); }

const uw_rung uw_conv2d_backward_strips = {
    .name = "strips",
    .idea = "strips for dx, and a thread for each few taps and share of the pixels",
    .architectures = UW_ANY_GPU,
    .scratch_bytes = scratch_bytes,
    .launch = {[UW_F32] = launch, [UW_F16] = launch, [UW_BF16] = launch},
};

const uw_rung uw_conv2d_backward_implicit = {
    .name = "implicit",
    .idea = "both products gather their tiles, on the CUDA cores",
    .architectures = UW_ANY_GPU,
    .objection = gathering_objection,
    .scratch_bytes = scratch_bytes,
    .launch = {[UW_F32] = launch, [UW_F16] = launch, [UW_BF16] = launch},
};

const uw_rung uw_conv2d_backward_mma = {
    .name = "mma",
    .idea = "both products gather their tiles, for the tensor cores",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = CONV2D_MMA_SHARED_BYTES,
    .objection = gathering_objection,
    .scratch_bytes = scratch_bytes,
    .launch = {[UW_F16] = launch, [UW_BF16] = launch},
};

const uw_rung uw_conv2d_backward_tma = {
    .name = "tma",
    .idea = "both products on the wgmma pipeline, with the bias as a column of ones",
    .architectures = UW_SM90,
    .shared_bytes = CONV2D_TMA_SHARED_BYTES,
    .layouts = {[DX] = UW_ROWS | UW_ALIGNED, [DY] = UW_ROWS | UW_ALIGNED, [X] = UW_ROWS | UW_ALIGNED},
    .objection = tma_objection,
    .scratch_bytes = scratch_bytes,
    .launch = {[UW_F16] = launch, [UW_BF16] = launch},
};
