// A slice is one thread's share of a row, held in registers as it came from memory: CHUNKS chunks of each
// input, and perhaps one of the stray elements at the row's ends. One operand leads: its address decides
// where chunks begin. The others usually line up with it, but need not.
#pragma once

#include "device/prefetch.cuh"
#include "device/rows/formula.cuh"
#include "device/rows/off_boundary.cuh"

constexpr int FEWEST_THREADS_WITH_STRAYS = 16;

// Thread `me` of `threads` holds chunks me, me + threads, ... of a stretch of a row, which begins at the
// column `origin`. Within a stretch 32 bits are enough.
struct slice_place {
    int64_t row, origin;
    int first, stray; // `stray` is negative if there is none
    int threads, chunks_left;
};

// A store off the boundary costs far more than a load, so the first output leads, and otherwise the first
// input. That also leads in sums down the columns, which have no registers for loading it off the boundary.
template <typename F> constexpr bool OUTPUT_LEADS = F::OUTPUTS > 0 && !requires { F::COLUMN_SUMS; };

template <typename F> static __host__ __device__ auto leader(const operands_of<F> &rows) {
    return OUTPUT_LEADS<F> ? rows.out[0] : rows.in[0];
}

template <typename F>
DEVICE slice_place place_slice(const operands_of<F> &rows, int64_t row, int me, int threads, int64_t origin,
                               int length) {
    typedef typename F::element T;
    int head = min(-phase_of(row_of(leader<F>(rows), row) + origin) & (PER_CHUNK<T> - 1), length);
    int chunks = (unsigned)(length - head) / PER_CHUNK<T>,
        stray = me < head ? me : me + chunks * PER_CHUNK<T>;
    return {row, origin, head + me * PER_CHUNK<T>, stray < length ? stray : -1, threads, chunks - me};
}

template <typename F>
DEVICE slice_place place_in_tile(const operands_of<F> &rows, int64_t row, int me, int threads, int64_t tile,
                                 int tile_length) {
    int64_t origin = tile * tile_length;
    return place_slice<F>(rows, row, me, threads, origin, min(rows.length - origin, (int64_t)tile_length));
}

template <typename F> static bool has_strays(const operands_of<F> &rows) {
    return phase_of(leader<F>(rows).data) ||
           (rows.length | leader<F>(rows).pitch) % PER_CHUNK<typename F::element>;
}

template <typename T>
constexpr uint32_t MINUS_INFINITIES = sizeof(T) == 4 ? 0xff800000
                                      : IS_BF16<T>   ? 0xff80ff80
                                                     : 0xfc00fc00;

DEVICE chunk chunk_of_words(uint32_t word) { return {word, word, word, word}; }

template <typename F, int CHUNKS> struct slice {
    const operands_of<F> &rows;
    slice_place at;
    chunk chunks[F::INPUTS][CHUNKS]; // -inf past the row's end
    float strays[F::INPUTS];
    const chunk (*held_vectors)[MOST_ROW_VECTORS]; // [CHUNKS], if the kernel keeps them in registers
};

DEVICE bool holds_chunk(slice_place at, int c) { return c * at.threads < at.chunks_left; }

DEVICE unsigned column_of_chunk(slice_place at, int c, int per_chunk) {
    return at.first + c * at.threads * per_chunk;
}

template <typename T> DEVICE T *stretch_of(row_operand<T> operand, slice_place at) {
    return row_of(operand, at.row) + at.origin;
}

template <typename T> DEVICE T *chunk_address(T *stretch, slice_place at, int c) {
    return stretch + column_of_chunk(at, c, PER_CHUNK<T>);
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
                prefetch(chunk_address(stretch_of(rows.in[i], at), at, c));
}

// One thread asks for a whole stretch, which is then waiting in L2.
template <typename F>
DEVICE void prefetch_stretch(const operands_of<F> &rows, int64_t row, int64_t origin, int elements) {
#pragma unroll
    for (int i = 0; i < ENGINE_INPUTS<F>; i++)
        if (!is_absent<F>(rows, i)) prefetch_elements(row_of(rows.in[i], row) + origin, elements);
}

enum slice_access {
    CACHED,
    PAST_L1,  // which is then left to the vectors
    LAST_USE, // L2 should evict these lines first
    STAGED    // in shared memory, where chunks may start anywhere
};

template <slice_access HOW> DEVICE chunk load_aligned(const void *from) {
    if (HOW == PAST_L1) return __ldcg((const chunk *)from);
    return HOW == LAST_USE ? __ldcs((const chunk *)from) : *(const chunk *)from;
}

template <int CHUNKS, slice_access HOW = CACHED, typename F, typename Given>
DEVICE slice<F, CHUNKS> load_slice(const operands_of<F> &rows, const F &formula, const Given &given,
                                   slice_place at) {
    typedef typename F::element T;
    slice<F, CHUNKS> mine = {rows, at};
    auto load_with = [&](int input, auto load) {
#pragma unroll
        for (int c = 0; c < CHUNKS; c++)
            mine.chunks[input][c] = holds_chunk(at, c) ? load(c) : chunk_of_words(MINUS_INFINITIES<T>);
    };
#pragma unroll
    for (int i = 0; i < ENGINE_INPUTS<F>; i++) {
        const T *row = stretch_of(rows.in[i], at);
        if (is_absent<F>(rows, i)) {
            load_with(i, [](int) { return chunk{}; });
            mine.strays[i] = 0;
            continue;
        }
        if (HOW != STAGED && ((i == 0 && !OUTPUT_LEADS<F>) || phase_of(row + at.first) == 0))
            load_with(i, [&](int c) { return load_aligned<HOW>(chunk_address(row, at, c)); });
        else
            load_with(i, [&](int c) { return load_off_boundary(row + at.first, c * at.threads); });
        mine.strays[i] = at.stray >= 0 ? (float)row[at.stray] : -INFINITY;
    }
    if constexpr (LOADS_LAST_INPUT<F>) {
        formula.load_chunks(given, at, mine.chunks[F::INPUTS - 1]);
        mine.strays[F::INPUTS - 1] = at.stray >= 0 ? formula.load_element(given, at.origin + at.stray) : 0;
    }
    return mine;
}

template <typename T> struct chunk_points { point at[PER_CHUNK<T>]; };

// Every chunk of a row has the same phase, so one test serves them all.
template <typename F, int CHUNKS>
DEVICE void load_vectors(const slice<F, CHUNKS> &mine, int c, chunk *vectors) {
    auto load_with = [&](auto load) {
        for (int v = 0; v != F::VECTORS; v++) {
            auto vector = mine.rows.vector[v];
            vectors[v] = vector.data ? load(chunk_address(vector.data + mine.at.origin, mine.at, c))
                                     : chunk_of_words(vector.fill);
        }
    };
    int phases = 0;
    for (int v = 0; v != F::VECTORS; v++) phases |= phase_of(mine.rows.vector[v].data + mine.at.first);
    if (phases == 0)
        load_with([](auto *from) { return *(const chunk *)from; });
    else
        load_with([](auto *from) { return load_off_boundary(from); });
}

// Vectors are read here, from the cache, and only if the formula looks at them.
template <bool AGAIN, typename F, int CHUNKS>
DEVICE chunk_points<typename F::element> points_of(const slice<F, CHUNKS> &mine, int c) {
    typedef typename F::element T;
    chunk vectors[MOST_ROW_VECTORS];
    if (mine.held_vectors)
        for (int v = 0; v != F::VECTORS; v++) vectors[v] = mine.held_vectors[c][v];
    else
        load_vectors(mine, c, vectors);
    chunk_points<T> points;
#pragma unroll
    for (int i = 0; i < F::INPUTS; i++) {
        floats<T> values = AGAIN ? unpack_again<T>(mine.chunks[i][c]) : unpack<T>(mine.chunks[i][c]);
        for (int e = 0; e < PER_CHUNK<T>; e++) points.at[e].in[i] = values.at[e];
    }
    for (int v = 0; v != F::VECTORS; v++)
        for (int e = 0; e < PER_CHUNK<T>; e++) points.at[e].vector[v] = unpack<T>(vectors[v]).at[e];
    for (int e = 0; e < PER_CHUNK<T>; e++) {
        points.at[e].base = mine.at.origin + column_of_chunk(mine.at, c, PER_CHUNK<T>);
        points.at[e].offset = e;
    }
    return points;
}

template <typename F, int CHUNKS> DEVICE point stray_point(const slice<F, CHUNKS> &mine) {
    point at = {.base = mine.at.origin + mine.at.stray};
    for (int i = 0; i < F::INPUTS; i++) at.in[i] = mine.strays[i];
    for (int v = 0; v != F::VECTORS; v++) at.vector[v] = element_of(mine.rows.vector[v], at.base);
    return at;
}

template <typename F, int CHUNKS, typename Visit>
DEVICE void for_each(const slice<F, CHUNKS> &mine, Visit visit) {
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) {
        if (!holds_chunk(mine.at, c)) break;
        auto points = points_of<false>(mine, c);
#pragma unroll
        for (const point &at : points.at) visit(at);
    }
    if (mine.at.stray >= 0) visit(stray_point(mine));
}

// Registers cannot be indexed at run time, so this picks a chunk, then a word, and then a half.
template <typename F, int CHUNKS> DEVICE float value_in_column(const slice<F, CHUNKS> &mine, int64_t column) {
    typedef typename F::element T;
    slice_place at = mine.at;
    if (at.stray >= 0 && column - at.origin == at.stray) return mine.strays[0];
    uint64_t distance = column - at.origin - at.first, number = distance / PER_CHUNK<T>;
    if (number >= CHUNKS * at.threads || number & (at.threads - 1)) return 0; // `threads` is a power of two
    chunk found = {};
#pragma unroll
    for (int c = 0; c < CHUNKS; c++)
        if ((int)number == c * at.threads && holds_chunk(at, c)) found = mine.chunks[0][c];
    unsigned byte = distance * sizeof(T);
    uint32_t word = byte & 8 ? (byte & 4 ? found.w : found.z) : (byte & 4 ? found.y : found.x);
    return unpack<T>({word >> (byte & 2) * 8}).at[0];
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

template <slice_access HOW, typename F, int CHUNKS, typename Write>
DEVICE void store_chunks(const slice<F, CHUNKS> &mine, Write write) {
    typedef typename F::element T;
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) {
        if (!holds_chunk(mine.at, c)) break;
        chunk_points<T> points = points_of<true>(mine, c);
        floats<T> results[F::OUTPUTS];
#pragma unroll
        for (int e = 0; e < PER_CHUNK<T>; e++) {
            float out[F::OUTPUTS];
            write(points.at[e], out, c * PER_CHUNK<T> + e);
            for (int o = 0; o < F::OUTPUTS; o++) results[o].at[e] = out[o];
        }
        chunk packed[F::OUTPUTS];
        for (int o = 0; o < F::OUTPUTS; o++) packed[o] = pack<T>(results[o]);
#pragma unroll
        for (int o = 0; o < F::OUTPUTS; o++) {
            T *to = stretch_of(mine.rows.out[o], mine.at);
            if (HOW == STAGED)
                store_off_boundary(to + mine.at.first, c * mine.at.threads, packed[o]);
            else if (mine.rows.out[o].data)
                store_anywhere<HOW == LAST_USE>(chunk_address(to, mine.at, c), packed[o]);
        }
    }
}

// Calls write(at, out, number) for each of the slice's elements, and stores `out`. The stray has the last
// number.
template <slice_access HOW, typename F, int CHUNKS, typename Write>
DEVICE void rewrite_slice(const slice<F, CHUNKS> &mine, Write write) {
    store_chunks<HOW>(mine, write);
    if (mine.at.stray < 0) return;
    float out[F::OUTPUTS];
    write(stray_point(mine), out, CHUNKS * PER_CHUNK<typename F::element>);
    for (int o = 0; o < F::OUTPUTS; o++)
        if (mine.rows.out[o].data) stretch_of(mine.rows.out[o], mine.at)[mine.at.stray] = out[o];
}

template <slice_access HOW = CACHED, typename F, int CHUNKS, typename Outcome>
DEVICE void store_slice(const slice<F, CHUNKS> &mine, const F &formula, const Outcome &outcome) {
    if constexpr (F::OUTPUTS > 0)
        rewrite_slice<HOW>(mine, [&](const point &at, float *out, int) { formula.write(outcome, at, out); });
}
