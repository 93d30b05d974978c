// The step is done again from its inputs, which is cheaper than reading its results, and then walked
// backwards.
#include "../cell.cuh"
#include "lstm_cell_backward.h"

// The engine's operands, each list with the four gates first.
enum { OUT_DC = GATE_COUNT, OUTPUTS };
enum { IN_C = GATE_COUNT, IN_DH, IN_DNEXT_C, INPUTS };

template <typename T>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS)
    lstm_cell_gradients(operands<T, OUTPUTS, INPUTS, 1> all) {
    for_each_element(all, [](float *out, const float *in) {
        cell unit = step_cell<T>(in, in[IN_C]);
        float dstate = in[IN_DNEXT_C] + in[IN_DH] * unit.output.value * unit.squashed.slope;
        out[INPUT_GATE] = dstate * unit.candidate.value * unit.input.slope;
        out[FORGET_GATE] = dstate * in[IN_C] * unit.forget.slope;
        out[CELL_GATE] = dstate * unit.input.value * unit.candidate.slope;
        out[OUTPUT_GATE] = in[IN_DH] * unit.squashed.value * unit.output.slope;
        out[OUT_DC] = dstate * unit.forget.value;
    });
}

template <typename T> static void run(const uw_job *job) {
    uw_tensor tensors[(int)OUTPUTS + INPUTS], *inputs = tensors + OUTPUTS;
    split_gates(tensors, job->tensors[DGATES]);
    tensors[OUT_DC] = job->tensors[DC];
    split_gates(inputs, job->tensors[GATES]);
    inputs[IN_C] = job->tensors[C];
    inputs[IN_DH] = job->tensors[DH];
    inputs[IN_DNEXT_C] = job->tensors[DNEXT_C];
    constexpr int FEW_CHUNKS_PER_SM = 64;
    auto all = operands_of<T, OUTPUTS, INPUTS, 1>(tensors, job->gpu.sms * FEW_CHUNKS_PER_SM * PER_CHUNK<T>);
    launch(job, lstm_cell_gradients<T>, grid_for(all), all);
}

RUNG(lstm_cell_backward_fused) = {
    .name = "fused",
    .idea = "the step again, and its gradients, in one kernel",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS},
    .launch = EACH_FLOAT(run),
};
