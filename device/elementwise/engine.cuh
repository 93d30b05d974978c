// The elementwise engine moves the data for any formula in which an element's outputs depend only on the same
// element of the inputs. A kernel is one call of `for_each_element`, which is given the formula.
//
// The tensors are [rows, length] with the layout UW_ROWS, but see `spaced_operands`. Each has its own pitch,
// so the halves of a wider tensor, or one row repeated, need no copy. A team of up to a warp takes a span of
// one row, DEPTH chunks a thread. What is not in whole aligned chunks, the team takes in single elements.
#pragma once

#include "device/chunk.cuh"
#include "device/reduce.cuh"
#include "device/rung.cuh"
#include "device/strided.cuh"

constexpr int ELEMENTWISE_THREADS = 256, FIRST_BLOCKS = 512;

template <typename T> struct pitched {
    T *data;
    int64_t pitch;
};

// A kernel's argument. A thread has DEPTH * INPUTS loads in flight: 2 to 4 keep memory busy.
template <typename T, int OUTPUTS, int INPUTS, int DEPTH> struct operands {
    // Such loads keep memory busy without a prefetch, once it has started. They take many registers, which
    // small blocks give back sooner.
    static constexpr bool HAS_MANY_INPUTS = INPUTS > 8;

    pitched<T> out[OUTPUTS], in[INPUTS];
    int64_t length, chunked; // of a row, and of the part of it that moves in chunks
    int64_t spans;
    divisor spans_per_row;
    int team_bits; // a team is 2^team_bits threads
    int span_length;
};

static inline int step_of(const uw_tensor *rows) {
    return uw_has_elements(rows) && rows->shape[rows->rank - 1] > 1 ? rows->strides[rows->rank - 1] : 1;
}

// The outputs come first in `tensors`. Any but the first input may be absent. The first that is present gives
// the shape. A long formula may ask that a job of `few` elements go singly, to spread over more threads.
template <typename T, int OUTPUTS, int INPUTS, int DEPTH>
static operands<T, OUTPUTS, INPUTS, DEPTH> operands_of(const uw_tensor *tensors, int64_t few = 0) {
    const uw_tensor *first = tensors;
    while (!first->dtype) first++;
    uw_rows rows = uw_rows_of(first);
    operands<T, OUTPUTS, INPUTS, DEPTH> all = {.length = rows.length,
                                               .chunked = rows.length / PER_CHUNK<T> * PER_CHUNK<T>};
    for (int t = 0; t < OUTPUTS + INPUTS; t++) {
        if (!uw_has_elements(&tensors[t])) continue;
        pitched<T> tensor = {(T *)tensors[t].data, uw_rows_of(&tensors[t]).pitch};
        if (phase_of(tensor.data) != 0 || tensor.pitch % PER_CHUNK<T> != 0 || step_of(&tensors[t]) != 1)
            all.chunked = 0;
        (t < OUTPUTS ? all.out[t] : all.in[t - OUTPUTS]) = tensor;
    }
    if (rows.count * rows.length <= few) all.chunked = 0;
    // A thread's single elements wait for each other, so it gets few if the GPU has threads to spare.
    constexpr int SPARE_THREADS = 1 << 17;
    int per_thread = DEPTH * PER_CHUNK<T>;
    if (!all.chunked)
        per_thread = power_of_two_for(ceil_div(rows.count * rows.length, SPARE_THREADS), per_thread);
    int64_t threads_per_row = max(ceil_div(rows.length, per_thread), (int64_t)1);
    // Single elements coalesce only across a team, so a short row of them gets more threads.
    int team =
        power_of_two_for(all.chunked ? threads_per_row : ceil_div(rows.length, min(per_thread, 4)), WARP);
    all.team_bits = __builtin_ctz(team), all.span_length = team * per_thread;
    all.spans_per_row = divisor_of(ceil_div(threads_per_row, team));
    all.spans = rows.count * all.spans_per_row.value;
    return all;
}

// For inputs with the layout UW_SPACED, such as every other column of a tensor. They get a kernel of their
// own, since the steps would cost the usual one registers.
template <typename T, int OUTPUTS, int INPUTS, int DEPTH>
struct spaced_operands : operands<T, OUTPUTS, INPUTS, DEPTH> {
    int steps[INPUTS];
};

// Calls `start` with whichever operands the inputs need.
template <typename T, int OUTPUTS, int INPUTS, int DEPTH, typename Start>
static void with_operands(const uw_tensor *tensors, Start start) {
    spaced_operands<T, OUTPUTS, INPUTS, DEPTH> all = {operands_of<T, OUTPUTS, INPUTS, DEPTH>(tensors)};
    bool is_spaced = false;
    for (int t = 0; t < INPUTS; t++) {
        all.steps[t] = step_of(&tensors[OUTPUTS + t]);
        is_spaced |= all.steps[t] != 1;
    }
    is_spaced ? start(all) : start((operands<T, OUTPUTS, INPUTS, DEPTH>)all);
}

// A team for every span, unless that is more than `most_blocks`.
template <typename Operands> static uw_grid grid_for(const Operands &all, int64_t most_blocks = INT32_MAX) {
    unsigned threads = all.HAS_MANY_INPUTS ? ELEMENTWISE_THREADS / 4 : ELEMENTWISE_THREADS;
    int64_t blocks = ceil_div(all.spans << all.team_bits, threads);
    return {max(min(blocks, most_blocks), (int64_t)1), threads};
}

// A span as one of its threads sees it. Counts are in elements from the span's start.
struct span {
    int64_t row, column;
    int chunked, length;
    int member, team;
};

template <typename T, int OUTPUTS, int INPUTS, int DEPTH>
DEVICE span span_at(const operands<T, OUTPUTS, INPUTS, DEPTH> &all, uint64_t number) {
    int team = 1 << all.team_bits, most = all.span_length;
    uint64_t row = 0;
    if (all.spans != (int64_t)all.spans_per_row.value) number = divide(row = number, all.spans_per_row);
    int64_t column = number * most;
    int length = min(all.length - column, (int64_t)most);
    int chunked = all.chunked ? length & -PER_CHUNK<T> : 0;
    return {(int64_t)row, column, chunked, length, (int)threadIdx.x & (team - 1), team};
}

template <typename T> DEVICE T *start_of(pitched<T> tensor, span s, int step = 1) {
    return tensor.data + (s.row * tensor.pitch + s.column * step);
}

template <typename T> DEVICE int start_of_chunk(span s, int turn) {
    return (turn * s.team + s.member) * PER_CHUNK<T>;
}

template <typename T, int OUTPUTS, int INPUTS, int DEPTH, typename Formula>
DEVICE void work_on_chunks(const operands<T, OUTPUTS, INPUTS, DEPTH> &all, span s, Formula formula) {
    chunk loaded[DEPTH][INPUTS] = {};
#pragma unroll
    for (int turn = 0; turn < DEPTH; turn++)
#pragma unroll
        for (int t = 0; t < INPUTS; t++)
            if (start_of_chunk<T>(s, turn) < s.chunked && (t == 0 || all.in[t].data))
                loaded[turn][t] = *(const chunk *)(start_of(all.in[t], s) + start_of_chunk<T>(s, turn));
#pragma unroll
    for (int turn = 0; turn < DEPTH; turn++) {
        if (start_of_chunk<T>(s, turn) >= s.chunked) break;
        floats<T> results[OUTPUTS];
#pragma unroll
        for (int i = 0; i < PER_CHUNK<T>; i++) {
            float in[INPUTS], out[OUTPUTS] = {};
#pragma unroll
            for (int t = 0; t < INPUTS; t++) in[t] = unpack<T>(loaded[turn][t]).at[i];
            formula(out, in);
#pragma unroll
            for (int t = 0; t < OUTPUTS; t++) results[t].at[i] = out[t];
        }
#pragma unroll
        for (int t = 0; t < OUTPUTS; t++)
            if (all.out[t].data)
                store_chunk(start_of(all.out[t], s) + start_of_chunk<T>(s, turn), pack<T>(results[t]));
    }
}

template <typename T, int OUTPUTS, int INPUTS, int DEPTH, typename Formula>
DEVICE void work_on_singles(const operands<T, OUTPUTS, INPUTS, DEPTH> &all, span s, Formula formula,
                            const int *steps = nullptr) {
    constexpr int AT_ONCE = 4;
#pragma unroll 1
    for (int first = s.chunked + s.member; first < s.length; first += AT_ONCE * s.team) {
        T loaded[AT_ONCE][INPUTS] = {};
#pragma unroll
        for (int turn = 0, i = first; turn < AT_ONCE; turn++, i += s.team)
#pragma unroll
            for (int t = 0; t < INPUTS; t++) {
                int step = steps ? steps[t] : 1;
                if (i < s.length && (t == 0 || all.in[t].data))
                    loaded[turn][t] = start_of(all.in[t], s, step)[i * step];
            }
#pragma unroll
        for (int turn = 0, i = first; turn < AT_ONCE; turn++, i += s.team) {
            if (i >= s.length) break;
            float in[INPUTS], out[OUTPUTS] = {};
#pragma unroll
            for (int t = 0; t < INPUTS; t++) in[t] = loaded[turn][t];
            formula(out, in);
#pragma unroll
            for (int t = 0; t < OUTPUTS; t++)
                if (all.out[t].data) start_of(all.out[t], s)[i] = out[t];
        }
    }
}

template <typename T, int OUTPUTS, int INPUTS, int DEPTH>
DEVICE void prefetch_span(const operands<T, OUTPUTS, INPUTS, DEPTH> &all, span s,
                          const int *steps = nullptr) {
#pragma unroll
    for (int turn = 0; turn < DEPTH; turn++)
#pragma unroll
        for (int t = 0; t < INPUTS; t++) {
            int step = steps ? steps[t] : 1;
            if (start_of_chunk<T>(s, turn) < s.length && (t == 0 || all.in[t].data))
                prefetch(start_of(all.in[t], s, step) + start_of_chunk<T>(s, turn) * step);
        }
}

// Asks for this thread's span, and waits for earlier kernels. It needs the whole `grid_for`.
template <typename Operands> DEVICE span await_span(const Operands &all, const int *steps = nullptr) {
    int64_t number = thread_in_grid() >> all.team_bits;
    span s = span_at(all, number);
    if (number >= all.spans) s.chunked = s.length = 0;
    if (!all.HAS_MANY_INPUTS || blockIdx.x < FIRST_BLOCKS) prefetch_span(all, s, steps);
    wait_for_earlier_kernels();
    return s;
}

template <typename Operands, typename Formula>
DEVICE void work_on_span(const Operands &all, span s, Formula formula) {
    work_on_chunks(all, s, formula);
    work_on_singles(all, s, formula);
}

// Calls `formula(float *out, const float *in)` once for every element, and stores the outputs that are
// present. An absent input reads as zero.
template <typename Operands, typename Formula>
DEVICE void for_each_element(const Operands &all, Formula formula) {
    work_on_span(all, await_span(all), formula);
}

template <typename T, int OUTPUTS, int INPUTS, int DEPTH, typename Formula>
DEVICE void for_each_element(const spaced_operands<T, OUTPUTS, INPUTS, DEPTH> &all, Formula formula) {
    work_on_singles(all, await_span(all, all.steps), formula, all.steps);
}

// The same for a grid of any size, whose teams take spans in turn. Which thread gets which elements, in which
// order, depends only on the operands and the grid, so the formula may keep a sum that repeats bit for bit.
template <typename T, int OUTPUTS, int INPUTS, int DEPTH, typename Formula>
DEVICE void for_each_element_in_turns(const operands<T, OUTPUTS, INPUTS, DEPTH> &all, Formula formula) {
    int64_t number = thread_in_grid() >> all.team_bits;
    if (number < all.spans) prefetch_span(all, span_at(all, number));
    wait_for_earlier_kernels();

    // The whole spans of one long row need no bounds and no division.
    constexpr int WHOLE = WARP * DEPTH * PER_CHUNK<T>;
    if (all.spans == (int64_t)all.spans_per_row.value && 1 << all.team_bits == WARP)
        for (; (number + 1) * WHOLE <= all.chunked; number += threads_in_grid() / WARP)
            work_on_chunks(all, {0, number * WHOLE, WHOLE, WHOLE, (int)(threadIdx.x % WARP), WARP}, formula);
    for (; number < all.spans; number += threads_in_grid() >> all.team_bits)
        work_on_span(all, span_at(all, number), formula);
}
