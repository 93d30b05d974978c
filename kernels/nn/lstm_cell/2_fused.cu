// The separate kernels spend their time moving values that nobody wants. Here a thread owns a chunk of units
// from their gates to their new state, so each input is read once and all the rest stays in registers.
#include "cell.cuh"
#include "lstm_cell.h"

// The engine's operands. The terms that are added to the gates come last, so that a kernel can do without
// them.
enum { OUT_H, OUT_C, OUT_SUMMED, OUTPUTS = OUT_SUMMED + GATE_COUNT };
enum { IN_C, IN_TERMS };
constexpr int MOST_TERMS = 3;

template <typename T, int TERMS> using cell_operands = operands<T, OUTPUTS, IN_TERMS + TERMS * GATE_COUNT, 1>;

template <typename T, int TERMS>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS) lstm_cell_fused(cell_operands<T, TERMS> all) {
    for_each_element(all, [](float *out, const float *in) {
        float *gates = out + OUT_SUMMED;
#pragma unroll
        for (int i = 0; i < TERMS * GATE_COUNT; i++) gates[i % GATE_COUNT] += in[IN_TERMS + i];
        cell unit = step_cell<T>(gates, in[IN_C]);
        out[OUT_C] = unit.next_c;
        out[OUT_H] = unit.output.value * unit.squashed.value;
    });
}

template <typename T, int TERMS> static void start(const uw_job *job, const uw_tensor *tensors) {
    auto all = operands_of<T, OUTPUTS, IN_TERMS + TERMS * GATE_COUNT, 1>(tensors);
    launch(job, lstm_cell_fused<T, TERMS>, grid_for(all), all);
}

template <typename T> static void run(const uw_job *job) {
    uw_tensor tensors[(int)OUTPUTS + IN_TERMS + MOST_TERMS * GATE_COUNT] = {job->tensors[H],
                                                                            job->tensors[NEXT_C]};
    split_gates(tensors + OUT_SUMMED, job->tensors[SUMMED]);
    uw_tensor *inputs = tensors + OUTPUTS;
    inputs[IN_C] = job->tensors[C];
    int terms = 0;
    for (int t = GATES; t <= BIAS; t++)
        if (t != C && job->tensors[t].dtype)
            split_gates(inputs + IN_TERMS + terms++ * GATE_COUNT, job->tensors[t]);
    (terms == 1 ? start<T, 1> : terms == 2 ? start<T, 2> : start<T, MOST_TERMS>)(job, tensors);
}

RUNG(lstm_cell_fused) = {
    .name = "fused",
    .idea = "one kernel, with the gates in registers",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS},
    .launch = EACH_FLOAT(run),
};
