#pragma once

#include "device/activations.cuh"
#include "device/elementwise/engine.cuh"
#include "gates.h"

// Everything that one unit works out in a step.
struct cell {
    activated input, forget, candidate, output;
    float next_c;
    activated squashed; // tanh(next_c)
};

template <typename T> DEVICE cell step_cell(const float *gates, float c) {
    cell unit = {sigmoid<T>(gates[INPUT_GATE]), sigmoid<T>(gates[FORGET_GATE]),
                 hyperbolic_tangent<T>(gates[CELL_GATE]), sigmoid<T>(gates[OUTPUT_GATE])};
    unit.next_c = unit.forget.value * c + unit.input.value * unit.candidate.value;
    unit.squashed = hyperbolic_tangent<T>(unit.next_c);
    return unit;
}

// To the engine, a tensor of gates is four tensors of the state's shape.
static inline void split_gates(uw_tensor *quarters, uw_tensor gates) {
    gates.shape[1] /= GATE_COUNT;
    for (int gate = 0; gate < GATE_COUNT; gate++) {
        quarters[gate] = gates;
        quarters[gate].data = (char *)gates.data + gate * gates.shape[1] * uw_dtype_size(gates.dtype);
    }
}
