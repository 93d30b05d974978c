// The row engine runs any op that summarises a row and then rewrites it. The engine's rungs move the data and
// share it out among threads. The op supplies the arithmetic, as a formula: a struct that is passed to the
// kernel, so its fields can hold options and pointers to per-row values. It has:
//
//   element                       the dtype of all rows and vectors
//   INPUTS, VECTORS, OUTPUTS      how many rows it reads (1 to 3), per-column vectors (0 to 2), rows it
//   writes summary                       up to 32 bytes, in whole words. nothing() and merge(a, b) are static
//   begin(row)                    reads what is given per row, or just returns the row's number
//   summarise(given, mine)        the summary of a thread's share: see for_each, largest_of and
//   value_in_column finish(given, all, leader)    what `write` needs. One thread per row is the leader, and
//   saves results write(outcome, at, out)       out[i] for each output at one column
//
// The op also defines three functions, which ROW_RUNG finds by name:
//
//   row_shape_of(job)             see choice.h
//   row_layout(tensor, of_rows)   constexpr: `of_rows` for the tensors that the engine moves as rows
//   run_rows<T, Rung>(job)        calls Rung::run(job, operands, formula)
#pragma once

#include "device/chunk.cuh"
#include "device/reduce.cuh"
#include "device/rows/choice.h"
#include "device/rung.cuh"

#define FORMULA __device__ __forceinline__

constexpr int MOST_ROW_OPERANDS = 3, MOST_ROW_VECTORS = 2, MOST_SUMMARY_BYTES = 32;

// What a formula sees of one column.
struct point {
    float in[MOST_ROW_OPERANDS], vector[MOST_ROW_VECTORS];
    int64_t base; // the column is base + offset, where neighbouring points share the base
    int offset;
};

// The 64-bit part of this comparison is shared by all points with one base.
DEVICE bool is_column(const point &at, int64_t column) {
    uint64_t distance = column - at.base;
    return ((uint32_t)distance | min((uint32_t)(distance >> 32), 1U) << 31) == at.offset;
}

// A formula may read its last input itself, with load_chunks(given, place, chunks) and load_element(given,
// column).
template <typename F> constexpr bool LOADS_LAST_INPUT = false;
template <typename F> constexpr int ENGINE_INPUTS = F::INPUTS - LOADS_LAST_INPUT<F>;

template <typename T> struct row_operand {
    T *data;             // may be null for an output, which is then not written
    int64_t pitch;       // between rows
    int64_t batch, step; // for `columns`: the strides of the first axis and of the last
};

template <typename T> struct row_vector {
    const T *data;
    uint32_t fill; // every word's value, if `data` is null
};

template <typename T> struct row_operands {
    int64_t count, length;
    row_operand<T> out[MOST_ROW_OPERANDS], in[MOST_ROW_OPERANDS];
    row_vector<T> vector[MOST_ROW_VECTORS];
    row_shape shape; // for the host only
};

template <typename F> using operands_of = row_operands<typename F::element>;

template <typename T> static row_operand<T> row_operand_of(const uw_tensor *tensor) {
    if (!uw_has_elements(tensor)) return {};
    return {(T *)tensor->data, uw_rows_of(tensor).pitch, tensor->shape[0] > 1 ? tensor->strides[0] : 0,
            tensor->strides[tensor->rank - 1]};
}

// Numbers of the job's tensors. Vectors are set afterwards.
struct row_tensors {
    int at[MOST_ROW_OPERANDS], count;
    template <typename... Numbers>
    row_tensors(Numbers... numbers) : at{numbers...}, count(sizeof...(numbers)) {}
};

template <typename T>
static row_operands<T> row_operands_of(const uw_job *job, row_shape shape, row_tensors in, row_tensors out) {
    row_operands<T> rows = {row_count(shape), row_length(shape)};
    for (int i = 0; i < in.count; i++) rows.in[i] = row_operand_of<T>(&job->tensors[in.at[i]]);
    for (int i = 0; i < out.count; i++) rows.out[i] = row_operand_of<T>(&job->tensors[out.at[i]]);
    rows.shape = shape;
    return rows;
}

template <typename T> static row_vector<T> row_vector_of(const uw_job *job, int tensor, float fill) {
    row_vector<T> vector = {uw_has_elements(&job->tensors[tensor]) ? data<T>(job, tensor) : nullptr};
    T fills[] = {T(fill), T(fill)};
    memcpy(&vector.fill, fills, sizeof vector.fill);
    return vector;
}

template <typename T> DEVICE T *row_of(row_operand<T> operand, int64_t row) {
    return operand.data + row * operand.pitch;
}

template <typename T> DEVICE float element_of(row_vector<T> vector, int64_t column) {
    return vector.data ? (float)vector.data[column] : unpack<T>({vector.fill}).at[0];
}

// The most whole chunks that a row can have, wherever it starts.
static inline int64_t chunks_per_row(row_shape shape) { return row_bytes(shape) / UW_CHUNK_BYTES; }

// A thread's share where its elements are not neighbours: the first `used` of N that `point_at` gives.
template <int N, typename Fetch> struct scattered {
    Fetch point_at;
    int used;
};

template <int N, typename Fetch> DEVICE scattered<N, Fetch> scattered_share(int used, Fetch point_at) {
    return {point_at, used};
}

template <int N, typename Fetch, typename Visit> DEVICE void for_each(scattered<N, Fetch> mine, Visit visit) {
#pragma unroll
    for (int i = 0; i < N; i++)
        if (i < mine.used) visit(mine.point_at(i));
}

// The first input at this column, or zero if the column is not in the share.
template <typename Share> DEVICE float value_in_column(const Share &mine, int64_t column) {
    float found = 0;
    for_each(mine, [&](const point &at) { found = is_column(at, column) ? at.in[0] : found; });
    return found;
}

// The largest value of the first input, leaving out NaN. It is -inf for an empty share.
template <typename Share> DEVICE float largest_of(const Share &mine) {
    float largest = -INFINITY;
    for_each(mine, [&](const point &at) { largest = fmaxf(largest, at.in[0]); });
    return largest;
}

// Defines the rung uw_OP_NAME from the engine's struct NAME_rung.
#define ROW_RUNG(op, rung)                                                                                   \
    RUNG(op##_##rung) = {                                                                                    \
        .name = #rung,                                                                                       \
        .idea = rung##_rung::IDEA,                                                                           \
        .architectures = rung##_rung::ARCHITECTURES,                                                         \
        .layouts = {FOUR_ROW_LAYOUTS(0, rung##_rung::LAYOUT), FOUR_ROW_LAYOUTS(4, rung##_rung::LAYOUT),      \
                    FOUR_ROW_LAYOUTS(8, rung##_rung::LAYOUT)},                                               \
        .objection = [](const uw_job *job) { return objection_to<rung##_rung>(job, row_shape_of(job)); },    \
        .scratch_bytes = [](const uw_job *job) { return scratch_for<rung##_rung>(job, row_shape_of(job)); }, \
        .launch = {nullptr, run_rows<float, rung##_rung>, run_rows<f16, rung##_rung>,                        \
                   run_rows<bf16, rung##_rung>},                                                             \
    }

#define FOUR_ROW_LAYOUTS(first, of_rows)                                                                     \
    row_layout(first, of_rows), row_layout(first + 1, of_rows), row_layout(first + 2, of_rows),              \
        row_layout(first + 3, of_rows)

static inline size_t engine_scratch_offset(row_shape shape) {
    return ceil_div(shape.own_scratch, MOST_SUMMARY_BYTES) * MOST_SUMMARY_BYTES;
}

static inline char *engine_scratch(const uw_job *job, row_shape shape) {
    return (char *)job->scratch + engine_scratch_offset(shape);
}

template <typename Rung> static size_t scratch_for(const uw_job *job, row_shape shape) {
    return engine_scratch_offset(shape) + Rung::scratch_bytes(job, shape);
}

template <typename Rung> static const char *objection_to(const uw_job *job, row_shape shape) {
    return shape.objection ? shape.objection : Rung::objection(job, shape);
}
