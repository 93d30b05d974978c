// Reading and writing the matrices of product.h. The divisions that turn a number into a place are done once
// for each row and column of a tile, and kept in shared memory; an element then costs three additions and two
// comparisons.
#pragma once

#include "device/gemm/problem.cuh"
#include "device/ptx/load_if.cuh"
#include "device/strided.cuh"
#include "elements.cuh"
#include "product.h"

struct alignas(16) place {
    int64_t offset;
    int y, x;
};

// Past its end, an axis is so far outside the image that nothing added to it comes back in.
DEVICE place place_on(const axis &a, uint64_t number, int64_t end) {
    constexpr int FAR_OUTSIDE = -(1 << 30);
    if (number >= end) return {0, FAR_OUTSIDE, 0};
    place p = {0, a.top, a.left};
#pragma unroll
    for (int i = 0; i < DIGITS; i++) {
        const digit &d = a.digits[i];
        int64_t index = i < DIGITS - 1 ? divide(number, {(uint64_t)d.length, a.reciprocals[i]}) : number;
        p = {p.offset + index * d.stride, p.y + (int)index * d.down, p.x + (int)index * d.across};
    }
    return p;
}

DEVICE bool is_inside(const implicit_matrix &m, place one, place other) {
    return unsigned(one.y + other.y) < m.height && unsigned(one.x + other.x) < m.width;
}

// In one 16-byte load, which the compiler might otherwise cut in two.
DEVICE place read_place(const place *noted) {
    int4 words = *(const int4 *)noted;
    return {(int64_t)((uint64_t)(unsigned)words.y << 32 | (unsigned)words.x), words.z, words.w};
}

// The elements where `own` crosses each of the `others`.
template <typename T, int COUNT>
DEVICE void gather(T (&values)[COUNT], const implicit_matrix &m, const place *of_own, const place *others) {
    place own = read_place(of_own);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        place other = read_place(others + i);
        values[i] = load_if(is_inside(m, own, other), (const T *)(own.offset + other.offset));
    }
}

// A block's share of a product.
struct task {
    origin tile;
    int64_t group, part, first_k, depth;
};

static inline int64_t count_tasks(const product &p, int bm, int bn) {
    return ceil_div(p.a.outer.length, bm) * ceil_div(p.b.outer.length, bn) * p.groups * p.parts;
}

DEVICE task my_task(const product &p, int bm, int bn) {
    unsigned down = ceil_div(p.a.outer.length, bm), across = ceil_div(p.b.outer.length, bn);
    unsigned groups = p.groups, number = blockIdx.x / down / groups, part = number / across;
    int64_t first_k = part * p.depth_of_part;
    return {{(int64_t)(blockIdx.x % down) * bm, (int64_t)(number % across) * bn},
            blockIdx.x / down % groups,
            part,
            first_k,
            min(p.depth_of_part, p.a.inner.length - first_k)};
}

constexpr int GATHERING_THREADS = 128, NOTED = GATHERING_THREADS / 2;

// One operand's places, in bytes: an outer offset and one along K add up to an address. Those along K are
// worked out ahead, NOTED at a time, so there is room for two lots.
template <int OUTER> struct places { place outer[OUTER], along_k[2 * NOTED]; };

template <int OUTER> DEVICE const place *places_from(const places<OUTER> &noted, int64_t k) {
    return &noted.along_k[(unsigned)k % (2 * NOTED)];
}

// For the lot that starts at `k` of the task. They can be read after the next barrier.
template <typename T, int BM, int BN>
DEVICE void note_along_k(places<BM> &of_a, places<BN> &of_b, const product &p, const task &t, int64_t k) {
    bool is_a = threadIdx.x < NOTED;
    k += threadIdx.x % NOTED;
    place found = place_on(is_a ? p.a.inner : p.b.inner, t.first_k + k, t.first_k + t.depth);
    found.offset *= sizeof(T);
    (is_a ? of_a.along_k : of_b.along_k)[(unsigned)k % (2 * NOTED)] = found;
}

template <typename T, int BM, int BN>
DEVICE void note_first_places(places<BM> &of_a, places<BN> &of_b, const product &p, const task &t) {
    auto note_outer = [&](place &noted, const implicit_matrix &m, int64_t first) {
        place found = place_on(m.outer, first + threadIdx.x, m.outer.length);
        found.offset = (int64_t)((const T *)m.data + m.first + t.group * m.group_stride + found.offset);
        noted = found;
    };
    if (threadIdx.x < BM) note_outer(of_a.outer[threadIdx.x], p.a, t.tile.row);
    if (threadIdx.x < BN) note_outer(of_b.outer[threadIdx.x], p.b, t.tile.column);
    note_along_k<T>(of_a, of_b, p, t, 0);
}

// A square of sums on its way out. The odd pitch lets a warp read either a row or a column of it at once.
typedef float square[WARP][WARP + 1];

// The warp has just filled `sums`, whose corner is at `corner` of the task's tile.
template <typename T>
DEVICE void scatter(const square &sums, const product &p, const task &t, origin corner) {
    const implicit_matrix &d = p.d;
    unsigned lane = threadIdx.x % WARP;
    int64_t row = t.tile.row + corner.row, column = t.tile.column + corner.column;
    int rows = min(d.outer.length - row, (int64_t)WARP),
        columns = min(d.inner.length - column, (int64_t)WARP);
    if (rows <= 0 || columns <= 0) return;
    int64_t of_row = (row + lane) * d.outer.digits[0].stride;
    int64_t of_column = place_on(d.inner, column + lane, d.inner.length).offset;
    float bias = lane < rows && t.part == 0 ? bias_of<T>(p.bias, t.group, row + lane) : 0;

    // The lanes go along one axis. Each also holds one offset along the other, and lends it when its turn
    // comes.
    bool across = d.inner_is_close;
    int64_t first = t.group * d.group_stride + t.part * p.part_stride + (across ? of_column : of_row);
    int turns = across ? rows : columns, my_turns = lane < (across ? columns : rows) ? turns : 0;
    const float *mine = across ? &sums[0][lane] : &sums[lane][0];
    auto write_to = [&](auto *out) {
        constexpr int AT_ONCE = 8;
#pragma unroll 1
        for (int turn = 0; turn < turns; turn += AT_ONCE) {
            int64_t offsets[AT_ONCE];
            float values[AT_ONCE];
#pragma unroll
            for (int i = 0, n = turn; i < AT_ONCE; i++, n++) {
                offsets[i] = __shfl_sync(ALL_LANES, across ? of_row : of_column, n);
                values[i] =
                    mine[n * (across ? WARP + 1 : 1)] + __shfl_sync(ALL_LANES, bias, across ? n : lane);
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                if (turn + i < my_turns) out[offsets[i]] = values[i];
        }
    };
    __syncwarp();
    if (sizeof(T) == sizeof(float) || p.d_is_f32)
        write_to((float *)d.data + first);
    else
        write_to((T *)d.data + first);
    __syncwarp();
}
