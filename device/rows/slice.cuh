// A slice is one thread's share of a row, held in registers as it came from memory: CHUNKS chunks of each
// input, and perhaps one of the stray elements at the row's ends. The first input's address decides where
// chunks begin. The other operands usually line up with it, but need not.
#pragma once

#include "device/rows/formula.cuh"

constexpr int FEWEST_THREADS_WITH_STRAYS = 16;

// Thread `me` of `threads` holds chunks me, me + threads, ... of a stretch of a row.
struct slice_place {
    int64_t row, first, stray; // columns; `stray` is negative if there is none
    int threads, chunks_left;
};

template <typename T>
DEVICE slice_place place_slice(const row_operands<T> &rows, int64_t row, int me, int threads,
                               int64_t skip = 0) {
    cut_run run = cut_into_chunks(row_of(rows.in[0], row), row < rows.count ? rows.length : 0);
    return {row, run.head + (skip + me) * PER_CHUNK<T>,
            skip == 0 && me < run.strays ? index_of_stray<T>(run, me) : -1, threads,
            (int)min(run.chunks - skip - me, (int64_t)INT32_MAX)};
}

template <typename T> static bool has_strays(const row_operands<T> &rows) {
    return phase_of(rows.in[0].data) || rows.length % PER_CHUNK<T> || rows.in[0].pitch % PER_CHUNK<T>;
}

template <typename F, int CHUNKS> struct slice {
    const operands_of<F> &rows;
    slice_place at;
    chunk chunks[F::INPUTS][CHUNKS]; // -inf past the row's end
    float strays[F::INPUTS];
};

DEVICE bool holds_chunk(slice_place at, int c) { return c * at.threads < at.chunks_left; }

template <typename T> DEVICE T *chunk_address(T *row, slice_place at, int c) {
    return row + at.first + c * at.threads * PER_CHUNK<T>;
}

// A chunk's worth of elements that do not start on a 16-byte boundary, a word at a time.
template <typename T> DEVICE chunk load_off_boundary(const T *from) {
    bool odd = sizeof(T) == 2 && (uintptr_t)from % 4;
    const uint32_t *words = (const uint32_t *)(from - odd);
    const uint16_t *halves = (const uint16_t *)from;
    uint32_t first = odd ? halves[0] << 16 : words[0], last = odd ? halves[7] : 0, shift = odd * 16;
    return {__funnelshift_r(first, words[1], shift), __funnelshift_r(words[1], words[2], shift),
            __funnelshift_r(words[2], words[3], shift), __funnelshift_r(words[3], last, shift)};
}

template <typename T> DEVICE chunk load_anywhere(const T *from) {
    return phase_of(from) ? load_off_boundary(from) : *(const chunk *)from;
}

// Where a row is held in slices, a formula may do without its last input, which then reads as zeros.
template <typename F> constexpr bool LAST_INPUT_IS_OPTIONAL = false;

template <typename F> DEVICE bool is_absent(const operands_of<F> &rows, int input) {
    return LAST_INPUT_IS_OPTIONAL<F> && input == F::INPUTS - 1 && !rows.in[input].data;
}

template <typename F, int CHUNKS> DEVICE void prefetch_slice(const operands_of<F> &rows, slice_place at) {
#pragma unroll
    for (int i = 0; i < ENGINE_INPUTS<F>; i++)
#pragma unroll
        for (int c = 0; c < CHUNKS; c++)
            if (holds_chunk(at, c) && !is_absent<F>(rows, i))
                prefetch(chunk_address(row_of(rows.in[i], at.row), at, c));
}

// One thread asks for whole rows, which are then waiting in L2.
template <typename F> DEVICE void prefetch_rows(const operands_of<F> &rows, int64_t row, int64_t elements) {
#pragma unroll
    for (int i = 0; i < ENGINE_INPUTS<F>; i++) {
        cut_run run = cut_into_chunks(row_of(rows.in[i], row), elements);
        if (run.chunks && !is_absent<F>(rows, i))
            prefetch_run(row_of(rows.in[i], row) + run.head, run.chunks * sizeof(chunk));
    }
}

template <int CHUNKS, typename F, typename Given>
DEVICE slice<F, CHUNKS> load_slice(const operands_of<F> &rows, const F &formula, const Given &given,
                                   slice_place at) {
    typedef typename F::element T;
    slice<F, CHUNKS> mine = {rows, at};
    auto load_with = [&](int input, auto load) {
#pragma unroll
        for (int c = 0; c < CHUNKS; c++)
            mine.chunks[input][c] = holds_chunk(at, c) ? load(c) : pack<T>(all_equal_to<T>(-INFINITY));
    };
#pragma unroll
    for (int i = 0; i < ENGINE_INPUTS<F>; i++) {
        const T *row = row_of(rows.in[i], at.row);
        if (is_absent<F>(rows, i)) {
            load_with(i, [](int) { return chunk{}; });
            mine.strays[i] = 0;
            continue;
        }
        if (i == 0 || phase_of(row + at.first) == 0)
            load_with(i, [&](int c) { return *(const chunk *)chunk_address(row, at, c); });
        else
            load_with(i, [&](int c) { return load_off_boundary(chunk_address(row, at, c)); });
        mine.strays[i] = at.stray >= 0 ? (float)row[at.stray] : -INFINITY;
    }
    if constexpr (LOADS_LAST_INPUT<F>) {
        load_with(F::INPUTS - 1,
                  [&](int c) { return formula.load_chunk(given, at.first + c * at.threads * PER_CHUNK<T>); });
        mine.strays[F::INPUTS - 1] = at.stray >= 0 ? formula.load_element(given, at.stray) : 0;
    }
    return mine;
}

template <typename T> struct chunk_points { point at[PER_CHUNK<T>]; };

// Vectors are read here, from the cache, and only if the formula looks at them.
template <bool AGAIN, bool VECTORS_LINE_UP, typename F, int CHUNKS>
DEVICE chunk_points<typename F::element> points_of(const slice<F, CHUNKS> &mine, int c) {
    typedef typename F::element T;
    chunk_points<T> points;
#pragma unroll
    for (int i = 0; i < F::INPUTS; i++) {
        floats<T> values = AGAIN ? unpack_again<T>(mine.chunks[i][c]) : unpack<T>(mine.chunks[i][c]);
        for (int e = 0; e < PER_CHUNK<T>; e++) points.at[e].in[i] = values.at[e];
    }
#pragma unroll
    for (int v = 0; v != F::VECTORS; v++) {
        row_vector<T> vector = mine.rows.vector[v];
        const T *from = chunk_address(vector.data, mine.at, c);
        floats<T> values = unpack<T>(!vector.data      ? pack<T>(all_equal_to<T>(vector.fill))
                                     : VECTORS_LINE_UP ? *(const chunk *)from
                                                       : load_off_boundary(from));
        for (int e = 0; e < PER_CHUNK<T>; e++) points.at[e].vector[v] = values.at[e];
    }
    for (int e = 0; e < PER_CHUNK<T>; e++) {
        points.at[e].base = mine.at.first + c * mine.at.threads * PER_CHUNK<T>;
        points.at[e].offset = e;
    }
    return points;
}

template <typename F, int CHUNKS> DEVICE point stray_point(const slice<F, CHUNKS> &mine) {
    point at = {.base = mine.at.stray};
    for (int i = 0; i < F::INPUTS; i++) at.in[i] = mine.strays[i];
    for (int v = 0; v != F::VECTORS; v++) at.vector[v] = element_of(mine.rows.vector[v], mine.at.stray);
    return at;
}

template <typename F, int CHUNKS> DEVICE bool vectors_line_up(const slice<F, CHUNKS> &mine) {
    bool line_up = true;
    for (int v = 0; v != F::VECTORS; v++) {
        auto *data = mine.rows.vector[v].data;
        line_up &= !data || phase_of(data + mine.at.first) == 0;
    }
    return line_up;
}

template <typename F, int CHUNKS, typename Visit>
DEVICE void for_each(const slice<F, CHUNKS> &mine, Visit visit) {
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) {
        if (!holds_chunk(mine.at, c)) break;
        auto points =
            vectors_line_up(mine) ? points_of<false, true>(mine, c) : points_of<false, false>(mine, c);
#pragma unroll
        for (const point &at : points.at) visit(at);
    }
    if (mine.at.stray >= 0) visit(stray_point(mine));
}

template <typename F, int CHUNKS> DEVICE bool may_hold_column(const slice<F, CHUNKS> &mine, int64_t column) {
    uint64_t chunk_number = (uint64_t)(column - mine.at.first) / PER_CHUNK<typename F::element>;
    bool in_reach = chunk_number < CHUNKS * mine.at.threads; // `threads` is a power of two
    return (in_reach && (chunk_number & (mine.at.threads - 1)) == 0) || column == mine.at.stray;
}

// For 16-bit floats one instruction compares two.
template <typename T> DEVICE uint32_t larger_in_each_place(uint32_t a, uint32_t b) {
    if constexpr (sizeof(T) == 4) {
        return __float_as_uint(fmaxf(__uint_as_float(a), __uint_as_float(b)));
    } else {
        return bits_of_pair(__hmax2(pair_of_bits<T>(a), pair_of_bits<T>(b)));
    }
}

template <typename F, int CHUNKS> DEVICE float largest_of(const slice<F, CHUNKS> &mine) {
    typedef typename F::element T;
    uint32_t largest = mine.chunks[0][0].x;
#pragma unroll
    for (chunk c : mine.chunks[0])
        largest =
            larger_in_each_place<T>(largest, larger_in_each_place<T>(larger_in_each_place<T>(c.x, c.y),
                                                                     larger_in_each_place<T>(c.z, c.w)));
    floats<T> finalists = unpack<T>({largest, largest});
    return fmaxf(fmaxf(finalists.at[0], finalists.at[1]), mine.strays[0]);
}

template <typename T> DEVICE void store_anywhere(T *to, floats<T> values) {
    chunk_of<T> packed = {pack<T>(values)};
    if (phase_of(to) == 0)
        store_chunk(to, packed.whole);
    else
        for (int e = 0; e < PER_CHUNK<T>; e++) to[e] = packed.at[e];
}

template <bool LINED_UP, typename F, int CHUNKS, typename Write>
DEVICE void store_chunks(const slice<F, CHUNKS> &mine, Write write) {
    typedef typename F::element T;
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) {
        if (!holds_chunk(mine.at, c)) break;
        chunk_points<T> points = points_of<true, LINED_UP>(mine, c);
        floats<T> results[F::OUTPUTS];
#pragma unroll
        for (int e = 0; e < PER_CHUNK<T>; e++) {
            float out[F::OUTPUTS];
            write(points.at[e], out, c * PER_CHUNK<T> + e);
            for (int o = 0; o < F::OUTPUTS; o++) results[o].at[e] = out[o];
        }
#pragma unroll
        for (int o = 0; o < F::OUTPUTS; o++)
            if (mine.rows.out[o].data)
                store_anywhere(chunk_address(row_of(mine.rows.out[o], mine.at.row), mine.at, c), results[o]);
    }
}

// Calls write(at, out, number) for each of the slice's elements, and stores `out`. The stray has the last
// number.
template <typename F, int CHUNKS, typename Write>
DEVICE void rewrite_slice(const slice<F, CHUNKS> &mine, Write write) {
    if (vectors_line_up(mine))
        store_chunks<true>(mine, write);
    else
        store_chunks<false>(mine, write);
    if (mine.at.stray < 0) return;
    float out[F::OUTPUTS];
    write(stray_point(mine), out, CHUNKS * PER_CHUNK<typename F::element>);
    for (int o = 0; o < F::OUTPUTS; o++)
        if (mine.rows.out[o].data) row_of(mine.rows.out[o], mine.at.row)[mine.at.stray] = out[o];
}

template <typename F, int CHUNKS, typename Outcome>
DEVICE void store_slice(const slice<F, CHUNKS> &mine, const F &formula, const Outcome &outcome) {
    if constexpr (F::OUTPUTS > 0)
        rewrite_slice(mine, [&](const point &at, float *out, int) { formula.write(outcome, at, out); });
}
