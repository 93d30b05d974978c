// The cell as a framework without fusion runs it: a kernel for each line of the formula, with a thread for
// each element. Every value in between goes out to memory and comes back.
#include "device/activations.cuh"
#include "device/rung.cuh"
#include "lstm_cell.h"

constexpr int THREADS = 256;

template <typename T>
__global__ void add_terms(float *sum, T *summed, const T *gates, const T *hidden_gates, const T *bias,
                          int64_t n) {
    int64_t i = thread_in_grid();
    if (i >= n) return;
    sum[i] = (float)gates[i] + (hidden_gates ? (float)hidden_gates[i] : 0) + (bias ? (float)bias[i] : 0);
    if (summed) summed[i] = sum[i];
}

__global__ void activate_gates(float *gates, int64_t hidden, int64_t n) {
    int64_t i = thread_in_grid();
    if (i < n)
        gates[i] = i / hidden % GATE_COUNT == CELL_GATE ? tanhf(gates[i]) : sigmoid<float>(gates[i]).value;
}

DEVICE float &gate_of(float *gates, int gate, int64_t unit, int64_t hidden) {
    return gates[(unit / hidden * GATE_COUNT + gate) * hidden + unit % hidden];
}

// The new state also takes the cell gate's place, so that the next kernel has it unrounded.
template <typename T>
__global__ void update_state(T *next_c, float *gates, const T *c, int64_t hidden, int64_t n) {
    int64_t i = thread_in_grid();
    if (i >= n) return;
    float &cell = gate_of(gates, CELL_GATE, i, hidden);
    cell =
        gate_of(gates, FORGET_GATE, i, hidden) * (float)c[i] + gate_of(gates, INPUT_GATE, i, hidden) * cell;
    next_c[i] = cell;
}

template <typename T> __global__ void emit_output(T *h, float *gates, int64_t hidden, int64_t n) {
    int64_t i = thread_in_grid();
    if (i < n) h[i] = gate_of(gates, OUTPUT_GATE, i, hidden) * tanhf(gate_of(gates, CELL_GATE, i, hidden));
}

static size_t scratch_bytes(const uw_job *job) { return uw_count(&job->tensors[GATES]) * sizeof(float); }

template <typename T> static void run(const uw_job *job) {
    int64_t hidden = job->tensors[C].shape[1], units = uw_count(&job->tensors[C]), all = GATE_COUNT * units;
    float *gates = (float *)job->scratch;
    add_terms<<<ceil_div(all, THREADS), THREADS, 0, job->stream>>>(
        gates, data<T>(job, SUMMED), data<T>(job, GATES), data<T>(job, HIDDEN_GATES), data<T>(job, BIAS),
        all);
    activate_gates<<<ceil_div(all, THREADS), THREADS, 0, job->stream>>>(gates, hidden, all);
    update_state<<<ceil_div(units, THREADS), THREADS, 0, job->stream>>>(data<T>(job, NEXT_C), gates,
                                                                        data<T>(job, C), hidden, units);
    emit_output<<<ceil_div(units, THREADS), THREADS, 0, job->stream>>>(data<T>(job, H), gates, hidden, units);
}

RUNG(lstm_cell_separate) = {
    .name = "separate",
    .idea = "a kernel for each line of the formula",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
