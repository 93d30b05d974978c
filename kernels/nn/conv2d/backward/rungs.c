/* A rung of the backward pass pairs one of the forward pass's methods, for dx, with one for the weight. Their
 * kernels run one after another, so they take turns with the scratch memory. */
#include "conv2d_backward.h"

#include "../planes.h"
#include "../winograd.h"
#include "core/op.h"

convolution uw_problem_of_dx(const uw_job *job) { return uw_convolution_of(job, DY, DX, WEIGHT, DBIAS); }
convolution uw_problem_of_dweight(const uw_job *job) { return uw_convolution_of(job, DY, X, DWEIGHT, DBIAS); }

typedef struct {
    const method *for_x;
    const weight_method *for_weight;
    const char *(*objection_for_weight)(const convolution *c);
} pairing;

static pairing pairing_of(const uw_rung *rung) {
    if (rung == &uw_conv2d_backward_implicit)
        return (pairing){&uw_by_cuda_cores, &uw_weights_by_cuda_cores, uw_by_cuda_cores.objection};
    if (rung == &uw_conv2d_backward_mma)
        return (pairing){&uw_by_mma, &uw_weights_by_mma, uw_by_mma.objection};
    if (rung == &uw_conv2d_backward_tma)
        return (pairing){&uw_by_tma, &uw_weights_by_tma, uw_by_tma.objection};
    if (rung == &uw_conv2d_backward_folded)
        return (pairing){&uw_by_mma, &uw_weights_by_folding, uw_by_folding.objection};
    if (rung == &uw_conv2d_backward_planes)
        return (pairing){&uw_by_planes, &uw_weights_by_planes, uw_objection_to_weights_by_planes};
    if (rung == &uw_conv2d_backward_winograd)
        return (pairing){&uw_by_winograd, &uw_weights_by_winograd, uw_objection_to_weights_by_winograd};
    return (pairing){&uw_by_strips, &uw_weights_by_threads, NULL};
}

/* Without dx it has no phases. */
static convolution turned_problem(const uw_job *job) {
    convolution c = uw_problem_of_dx(job);
    if (!uw_has_elements(&c.in)) c.weight = (uw_tensor){0};
    return uw_turned(&c);
}

static const weight_method *weight_method_for(const uw_job *job, const weight_method *usual) {
    if (uw_has_elements(&job->tensors[DWEIGHT])) return usual;
    return uw_has_elements(&job->tensors[DBIAS]) ? &uw_bias_by_threads : NULL;
}

static const char *objection_to_dx(const uw_job *job, const method *by) {
    convolution c = turned_problem(job);
    for (int64_t i = 0; i < uw_count_phases(&c); i++) {
        convolution phase = uw_phase(&c, i);
        const char *why = uw_has_elements(&phase.out) ? by->objection(&phase) : NULL;
        if (why) return why;
    }
    return NULL;
}

/* Only x has few channels in the folded rung, so dy can go through TMA. */
static const method *method_for_dx(const uw_job *job) {
    bool can_map =
        job->rung == &uw_conv2d_backward_folded && job->gpu.arch == 90 && !objection_to_dx(job, &uw_by_tma);
    return can_map ? &uw_by_tma : pairing_of(job->rung).for_x;
}

static const char *objection_of(const uw_job *job, const uw_rung *rung) {
    pairing pair = pairing_of(rung);
    const char *why = objection_to_dx(job, pair.for_x);
    if (why) return why;
    convolution c = uw_problem_of_dweight(job);
    return uw_has_elements(&job->tensors[DWEIGHT]) ? pair.objection_for_weight(&c) : NULL;
}

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static size_t bytes_for_dx(const uw_job *job, const method *by) {
    convolution c = turned_problem(job);
    if (!by->scratch_bytes || uw_count_phases(&c) == 0) return 0;
    if (by == &uw_by_tma) return uw_weight_copy_bytes(&job->gpu, &c);
    size_t most = 0;
    for (int64_t i = 0; i < uw_count_phases(&c); i++) {
        convolution phase = uw_phase(&c, i);
        most = larger(most, by->scratch_bytes(&job->gpu, &phase));
    }
    return most;
}

static size_t scratch_bytes(const uw_job *job) {
    pairing pair = pairing_of(job->rung);
    const weight_method *for_weight = weight_method_for(job, pair.for_weight);
    convolution c = uw_problem_of_dweight(job);
    return larger(bytes_for_dx(job, method_for_dx(job)),
                  for_weight ? for_weight->scratch_bytes(&job->gpu, &c) : 0);
}

/* One copy of the weight serves all the phases, and a launch takes several, which evens out their lengths. */
static void launch_dx_by_tma(const uw_job *job, const convolution *turned) {
    convolution c = uw_with_weight_in_rows(job, turned), waiting[CONV2D_MOST_AT_ONCE];
    int count = 0;
    for (int64_t i = 0, phases = uw_count_phases(&c); i < phases; i++) {
        convolution phase = uw_phase(&c, i);
        if (phases == 1 && uw_suits_halo(&job->gpu, &phase))
            uw_by_halo.launch(job, &phase);
        else if (uw_has_elements(&phase.out))
            waiting[count++] = phase;
        if (count == CONV2D_MOST_AT_ONCE || (count > 0 && i == phases - 1)) {
            uw_convolve_by_tma(job, waiting, count);
            count = 0;
        }
    }
}

static void launch_dx(const uw_job *job, const method *by) {
    convolution c = turned_problem(job);
    if (uw_skips_pixels(&c)) uw_add_parts(job, &c.out, &c.out, 0, 0); /* a sum of nothing */
    if (by == &uw_by_tma) {
        launch_dx_by_tma(job, &c);
        return;
    }
    for (int64_t i = 0; i < uw_count_phases(&c); i++) {
        convolution phase = uw_phase(&c, i);
        bool in_strips = by == &uw_by_cuda_cores && uw_suits_strips(&phase);
        if (uw_has_elements(&phase.out)) (in_strips ? &uw_by_strips : by)->launch(job, &phase);
    }
}

static void launch(const uw_job *job) {
    pairing pair = pairing_of(job->rung);
    if (uw_has_elements(&job->tensors[DX])) launch_dx(job, method_for_dx(job));
    const weight_method *for_weight = weight_method_for(job, pair.for_weight);
    convolution c = uw_problem_of_dweight(job);
    if (for_weight) for_weight->launch(job, &c);
}

static const char *gathering_objection(const uw_job *job) {
    return objection_of(job, &uw_conv2d_backward_implicit);
}
static const char *tma_objection(const uw_job *job) { return objection_of(job, &uw_conv2d_backward_tma); }
static const char *folding_objection(const uw_job *job) {
    return objection_of(job, &uw_conv2d_backward_folded);
}
static const char *unstrided_objection(const uw_job *job, const uw_rung *rung) {
    bool is_strided = job->options[STRIDE_H] != 1 || job->options[STRIDE_W] != 1;
    return is_strided ? "it takes no stride" : objection_of(job, rung);
}
static const char *planes_objection(const uw_job *job) {
    return unstrided_objection(job, &uw_conv2d_backward_planes);
}
static const char *winograd_objection(const uw_job *job) {
    return unstrided_objection(job, &uw_conv2d_backward_winograd);
}

bool uw_gradients_suit_winograd(const uw_job *job) {
    const uw_gpu *gpu = &job->gpu;
    convolution of_x = turned_problem(job), of_weight = uw_problem_of_dweight(job);
    if (uw_has_elements(&job->tensors[DX]) && !uw_suits_winograd(gpu, &of_x, uw_winograd_for_outputs(&of_x)))
        return false;
    return !uw_has_elements(&job->tensors[DWEIGHT]) ||
           uw_suits_winograd(gpu, &of_weight, uw_winograd_for_weights(gpu, &of_weight));
}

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
    .layouts = {[DY] = UW_ROWS | UW_ALIGNED, [X] = UW_ROWS | UW_ALIGNED},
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

const uw_rung uw_conv2d_backward_folded = {
    .name = "folded",
    .idea = "with few channels, the weight's gradient is that of the folded weight",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = CONV2D_MMA_SHARED_BYTES,
    .layouts = {[DX] = UW_ROWS | UW_ALIGNED, [DY] = UW_ROWS | UW_ALIGNED},
    .objection = folding_objection,
    .scratch_bytes = scratch_bytes,
    .launch = {[UW_F16] = launch, [UW_BF16] = launch},
};

const uw_rung uw_conv2d_backward_planes = {
    .name = "planes",
    .idea = "a block keeps whole small images, for dx and for its part of the weight",
    .architectures = UW_ANY_GPU,
    .shared_bytes = PLANES_SHARED_BYTES,
    .objection = planes_objection,
    .scratch_bytes = scratch_bytes,
    .launch = {[UW_F32] = launch},
};

const uw_rung uw_conv2d_backward_winograd = {
    .name = "winograd",
    .idea = "Winograd's transforms for dx, and their transposes for the weight",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = WINOGRAD_SHARED_BYTES,
    .objection = winograd_objection,
    .scratch_bytes = scratch_bytes,
    .launch = {[UW_F32] = launch},
};
