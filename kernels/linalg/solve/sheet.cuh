// The blocked rung's working copy of a matrix, in strips of 16 columns, and a thread's part of one.
#pragma once

#include "device/chunk.cuh"
#include "pivots.cuh"

constexpr int WIDTH = 16, ROWS = 4, MOST_THREADS = 512, TALL_THREADS = 256;

// A strip is stored in tiles of 32 rows, each by columns. A thread's columns are then a constant apart, and
// one register addresses them all.
constexpr int TILE_ROWS = 32;

DEVICE int64_t place(unsigned row, int64_t column) {
    return row / TILE_ROWS * TILE_ROWS * WIDTH + row % TILE_ROWS + column * TILE_ROWS;
}

// It is padded with the identity to whole tiles.
struct sheet {
    int size; // its rows, and the columns of a. Those of b follow
    float *columns;
    float *multipliers; // of two strips in turn: one is applied while the next is found
    unsigned *tags;     // for each row
    int *pivot_rows;    // for each step
    float *pivots;
    int *info;
};

DEVICE float *strip_of(const sheet &s, int64_t strip) { return s.columns + strip * WIDTH * s.size; }
DEVICE float *multipliers_of(const sheet &s, int strip) {
    return s.multipliers + (strip & 1) * WIDTH * s.size;
}

// Four neighbouring rows of a strip.
struct patch {
    floats<float> columns[WIDTH];
    unsigned tags[ROWS];
    int row;
    bool exists; // a thread past the last row goes through the motions, on zeros
};

DEVICE floats<float> load_four(const float *from) { return unpack<float>(*(const chunk *)from); }
DEVICE void store_four(float *to, floats<float> values) { store_chunk(to, pack<float>(values)); }

// A patch begins at the strip's column `first`. Only the block that factors may look at the tags.
DEVICE void load_patch(patch &mine, const float *strip, const unsigned *tags, int row, int first,
                       bool exists = true) {
    mine.row = exists ? row : 0;
    mine.exists = exists;
    chunk four_tags = tags && exists ? *(const chunk *)(tags + row) : chunk{};
    memcpy(mine.tags, &four_tags, sizeof four_tags);
    const float *from = strip + place(row, first);
#pragma unroll
    for (int j = 0; j < WIDTH; j++)
        mine.columns[j] = exists && first + j < WIDTH ? load_four(from + j * TILE_ROWS) : floats<float>{};
}

DEVICE void store_patch(const patch &mine, float *strip, int first) {
    float *to = strip + place(mine.row, first);
#pragma unroll
    for (int j = 0; j < WIDTH; j++)
        if (mine.exists && first + j < WIDTH) store_four(to + j * TILE_ROWS, mine.columns[j]);
}

// Up to 2048 rows, a thread has one patch and keeps it. In a TALL strip it has several, and fetches each
// again.
template <bool TALL, typename Work>
DEVICE void on_my_patches(patch &mine, int size, const float *strip, const unsigned *tags, int first,
                          Work work) {
    if constexpr (TALL) {
#pragma unroll 1
        for (int row = threadIdx.x * ROWS; row < size; row += TALL_THREADS * ROWS) {
            load_patch(mine, strip, tags, row, first);
            work();
        }
    } else {
        work();
    }
}
