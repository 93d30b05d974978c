// What both passes of Winograd's method share. A tile is 2x2 outputs, under a 4x4 square of inputs.
// Transformed, a square has 16 places, and each place has a matrix product of its own. A block does all 16,
// for FILTERS rows and COLUMNS columns, with half a warp for each.
#pragma once

#include "device/gemm/warp_tiles.cuh"
#include "device/strided.cuh"
#include "elements.cuh"
#include "winograd.h"

constexpr int TILE = 2, TAPS = 3, SIDE = TILE + TAPS - 1, PLACES = SIDE * SIDE;
constexpr int FILTERS = WINOGRAD_FILTERS, COLUMNS = WINOGRAD_COLUMNS, BK = WINOGRAD_STEP;
constexpr int THREADS = BK * COLUMNS, TM = 16, TN = 8;
static_assert(THREADS * TM * TN == PLACES * FILTERS * COLUMNS);

template <int N> struct line { float at[N]; };
template <int N> struct square { line<N> rows[N]; };

// In one dimension, outputs = gather_outputs(spread_taps(taps) * spread_inputs(inputs)).
DEVICE line<SIDE> spread_inputs(line<SIDE> x) {
    return {x.at[0] - x.at[2], x.at[1] + x.at[2], x.at[2] - x.at[1], x.at[3] - x.at[1]};
}

DEVICE line<SIDE> spread_taps(line<TAPS> w) {
    float ends = w.at[0] + w.at[2];
    return {w.at[0], (ends + w.at[1]) / 2, (ends - w.at[1]) / 2, w.at[2]};
}

DEVICE line<TILE> gather_outputs(line<SIDE> m) {
    return {m.at[0] + m.at[1] + m.at[2], m.at[1] - m.at[2] + m.at[3]};
}

// The transposes of those two give the gradient: gather_taps(spread_outputs(dy) * spread_inputs(inputs)).
DEVICE line<SIDE> spread_outputs(line<TILE> y) {
    return {y.at[0], y.at[0] + y.at[1], y.at[0] - y.at[1], y.at[1]};
}

DEVICE line<TAPS> gather_taps(line<SIDE> m) {
    float middle = (m.at[1] + m.at[2]) / 2;
    return {m.at[0] + middle, (m.at[1] - m.at[2]) / 2, middle + m.at[3]};
}

template <int TO, int FROM>
DEVICE square<TO> both_ways(line<TO> transform(line<FROM>), const square<FROM> &from) {
    line<FROM> columns[TO];
    square<TO> to;
#pragma unroll
    for (int i = 0; i < FROM * TO; i++) columns[i % TO].at[i / TO] = transform(from.rows[i / TO]).at[i % TO];
#pragma unroll
    for (int i = 0; i < TO * TO; i++) to.rows[i % TO].at[i / TO] = transform(columns[i / TO]).at[i % TO];
    return to;
}

// A tile, by its first output.
struct tile {
    int image, row, column;
};

struct tiling {
    divisor across, down;
    unsigned count;
};

static inline tiling tiling_of(const convolution *c) {
    return {divisor_of(ceil_div(c->out.shape[COLUMN], TILE)), divisor_of(ceil_div(c->out.shape[ROW], TILE)),
            (unsigned)uw_winograd_tiles(c)};
}

DEVICE tile tile_of(const tiling &all, unsigned number) {
    int column = divide(number, all.across), row = divide(number, all.down);
    return {(int)number, row * TILE, column * TILE};
}

DEVICE int64_t offset_of(const uw_tensor &images, tile at) {
    return at.image * images.strides[IMAGE] + at.row * images.strides[ROW] +
           at.column * images.strides[COLUMN];
}

// The block's first filter and column. `outer` counts groups, and then parts.
struct block_place {
    unsigned filter, column, outer;
};

DEVICE block_place place_of_block(const winograd_grid &grid, unsigned block) {
    unsigned down = grid.down, across = grid.across;
    return {block % down * FILTERS, block / down % across * COLUMNS, block / down / across};
}

// A bit for each element of a square that lies within the image.
template <int N> DEVICE unsigned inside_of(const uw_tensor &images, int top, int left) {
    unsigned rows = 0, columns = 0;
#pragma unroll
    for (int i = 0; i < N; i++) {
        rows |= unsigned(unsigned(top + i) < (unsigned)images.shape[ROW]) << N * i;
        columns |= unsigned(unsigned(left + i) < (unsigned)images.shape[COLUMN]) << i;
    }
    return rows * columns;
}

template <int N> DEVICE square<N> load_square(const uw_tensor &images, const float *corner, unsigned inside) {
    square<N> s = {};
#pragma unroll
    for (int i = 0; i < N; i++, corner += images.strides[ROW]) {
        const float *from = corner;
#pragma unroll
        for (int j = 0; j < N; j++, from += images.strides[COLUMN])
            if (inside & 1 << (i * N + j)) s.rows[i].at[j] = *from;
    }
    return s;
}

// The square that a thread loads in each step. Its lanes go the way that memory does.
struct duty {
    int k, column;
};

DEVICE duty duty_of_thread(bool lanes_along_k) {
    int me = threadIdx.x;
    return lanes_along_k ? duty{me % BK, me / BK} : duty{me / COLUMNS, me % COLUMNS};
}

union winograd_memory {
    struct {
        alignas(16) float a[2][BK][PLACES * FILTERS + PADDING], b[2][BK][PLACES * COLUMNS + PADDING];
    };
    float4 sums[PLACES][COLUMNS * (FILTERS / 4 + 2)];
};
static_assert(sizeof(winograd_memory) == WINOGRAD_SHARED_BYTES);

// Spare room after each column, and more after every eight, spreads both the stores and the loads over the
// banks.
DEVICE float4 &four_sums(winograd_memory &shared, int place, unsigned filter, unsigned column) {
    return shared.sums[place][column * (FILTERS / 4 + 1) + column / 8 * 2 + filter / 4];
}

// A warp's two places take turns along `a`, half of its lanes at a time, as `load_fragment` reads them.
DEVICE int index_in_a(int place, unsigned filter) {
    constexpr int RUN = 4 * LANES_DOWN / 2;
    return place / 2 * 2 * FILTERS + filter / RUN * 2 * RUN + place % 2 * RUN + filter % RUN;
}

DEVICE void put_in_a(float *a, int filter, const square<SIDE> &s) {
#pragma unroll
    for (int p = 0; p < PLACES; p++) a[index_in_a(p, filter)] = s.rows[p / SIDE].at[p % SIDE];
}

DEVICE void put_in_b(float *b, int column, const square<SIDE> &s) {
#pragma unroll
    for (int p = 0; p < PLACES; p++) b[p * COLUMNS + column] = s.rows[p / SIDE].at[p % SIDE];
}

// `load(step)` starts the loads of a step, which may be one past the last. The caller has started the first.
// `put(a, b)` transforms them into the tiles a whole step later, and `finish()` comes before the barrier. The
// products end in `shared.sums`.
//
// Each scheduler has two warps. They load half a step apart, so that one multiplies meanwhile.
template <typename Load, typename Put, typename Finish>
DEVICE void multiply_places(winograd_memory &shared, int steps, Load load, Put put, Finish finish) {
    int place = threadIdx.x / (THREADS / PLACES);
    int my_turn = uniform_warp_number() < THREADS / WARP / 2 ? 0 : BK / 2;
    int2 first = first_sum_of_thread<COLUMNS, TM, TN>();
    alignas(16) float of_a[2][TM], of_b[2][TN];
    auto prepare = [&](int step) {
        put(shared.a[step & 1], shared.b[step & 1]);
        load(step + 1);
    };
    auto load_fragments = [&](int step, int k) {
        if (k == 0) finish(), __syncthreads();
        load_fragment<4 * LANES_DOWN>(of_a[k % 2], &shared.a[step & 1][k][first.y]);
        load_fragment<4 * LANES_ACROSS>(of_b[k % 2], &shared.b[step & 1][k][place * COLUMNS + first.x]);
    };

    float sums[TM][TN] = {};
    prepare(0);
    load_fragments(0, 0);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
#pragma unroll
        for (int k = 0; k < BK; k++) {
            if (k % (BK / 2) == 0 && k == my_turn && step + 1 < steps) prepare(step + 1);
            load_fragments(k + 1 < BK ? step : min(step + 1, steps - 1), (k + 1) % BK);
            add_outer_product(sums, of_a[k % 2], of_b[k % 2]);
        }
    }
    __syncthreads();

    // Stored in order, a sum's register would be in the same bank as that of its filter's fragment.
#pragma unroll
    for (int i = 0; i < TM; i += 4)
#pragma unroll
        for (int j = 0; j < TN; j++)
            four_sums(shared, place, first.y % 16 + i * 4, first.x + j / 4 * 4 * LANES_ACROSS + j % 4) = {
                sums[i + 1][j], sums[i][j], sums[i + 3][j], sums[i + 2][j]};
    __syncthreads();
}

// Of four filters, from `filter` on.
DEVICE void load_sums(square<SIDE> (&to)[4], winograd_memory &shared, int filter, int column) {
#pragma unroll
    for (int p = 0; p < PLACES; p++) {
        float4 four = four_sums(shared, p, filter, column);
        float in_order[] = {four.y, four.x, four.w, four.z};
        for (int i = 0; i < 4; i++) to[i].rows[p / SIDE].at[p % SIDE] = in_order[i];
    }
}
