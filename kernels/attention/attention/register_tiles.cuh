// Attention's two products on the CUDA cores. A block owns TILE rows, and a thread TM of them, with a
// sixteenth of their keys and columns.
#pragma once

#include "device/chunk.cuh"
#include "device/reduce.cuh"

// Heads come through shared memory in slices of TILE columns, so any size fits.
constexpr int TILE = 64, TM = 8, TN = 4, ACROSS = TILE / TN, DOWN = TILE / TM, THREADS = ACROSS * DOWN;

// A block's registers hold up to two slices of the output, and wider values take a second block. With one,
// more blocks fit an SM. Only f32 has a kernel for that, since the other dtypes come here only on old GPUs.
constexpr int MOST_SLICES = 2;
template <typename T> constexpr int FEWEST_SLICES = sizeof(T) == sizeof(float) ? 1 : MOST_SLICES;

typedef float tile[TILE][TILE + 4]; // the padding spreads a column of float4 over the banks

// Neighbouring threads take neighbouring rows and keys, so that their loads do not conflict. A warp's load of
// float4s takes half as long if its lanes ask in pairs, so even and odd lanes have the same keys in two rows.
DEVICE int my_row(int i) { return threadIdx.x / (2 * ACROSS) * 2 + threadIdx.x % 2 + i * DOWN; }
DEVICE int my_key(int j) { return threadIdx.x / 2 % ACROSS + j * ACROSS; }
DEVICE int my_column() { return threadIdx.x / 2 % ACROSS * TN; }

// Over the threads that share a row.
template <auto combine> DEVICE float row_reduce(float value) {
#pragma unroll
    for (int distance = 2; distance <= ACROSS; distance *= 2)
        value = combine(value, warp_exchange(value, distance));
    return value;
}

// Part of a matrix in global memory.
template <typename T> struct window {
    T *first;
    int64_t pitch;
    int rows, columns;
};

template <typename T> DEVICE void load_slice(tile &to, window<const T> of, int first_column) {
    const T *from = of.first + first_column;
    int width = of.columns - first_column;
    constexpr int CHUNKS = TILE / PER_CHUNK<T>, STEP = THREADS / CHUNKS;
    int column = threadIdx.x % CHUNKS * PER_CHUNK<T>, first = threadIdx.x / CHUNKS;
    auto put = [&](int row, chunk loaded) {
        floats<T> values = unpack<T>(loaded);
        for (int i = 0; i < PER_CHUNK<T>; i += 4)
            *(float4 *)&to[row][column + i] = {values.at[i], values.at[i + 1], values.at[i + 2],
                                               values.at[i + 3]};
    };
    if (of.rows >= TILE && column + PER_CHUNK<T> <= width) {
#pragma unroll
        for (int down = 0; down < TILE; down += STEP)
            put(first + down, __ldg((const chunk *)(from + (first + down) * of.pitch + column)));
    } else if (column < width + 3) { // the products read whole float4s
#pragma unroll 1
        for (int row = first; row < TILE; row += STEP)
            put(row, row < of.rows ? load_within(from + row * of.pitch, column, width) : chunk{});
    }
}

DEVICE void add_scores(float (&scores)[TM][TN], const tile &queries, const tile &keys, int width) {
#pragma unroll 1
    for (int c = 0; c < width; c += 4) {
        float4 k[TN];
        for (int j = 0; j < TN; j++) k[j] = *(const float4 *)&keys[my_key(j)][c];
        for (int i = 0; i < TM; i++) {
            float4 q = *(const float4 *)&queries[my_row(i)][c];
            for (int j = 0; j < TN; j++)
                scores[i][j] = scores[i][j] + q.x * k[j].x + q.y * k[j].y + q.z * k[j].z + q.w * k[j].w;
        }
    }
}

DEVICE void add_values(float (&outputs)[TM][TN], const tile &weights, const tile &values, int count) {
#pragma unroll 2
    for (int key = 0; key < count; key += 4) {
        alignas(16) float v[4][TN];
        for (int j = 0; j < 4; j++) *(float4 *)v[j] = *(const float4 *)&values[key + j][my_column()];
        for (int i = 0; i < TM; i++) {
            float4 w = *(const float4 *)&weights[my_row(i)][key];
            for (int c = 0; c < TN; c++)
                outputs[i][c] = outputs[i][c] + w.x * v[0][c] + w.y * v[1][c] + w.z * v[2][c] + w.w * v[3][c];
        }
    }
}

// scores += queries keys^T
template <typename T>
DEVICE void block_add_scores(float (&scores)[TM][TN], window<const T> queries, window<const T> keys,
                             tile &left, tile &right) {
    for (int c = 0; c < queries.columns; c += TILE) {
        load_slice(left, queries, c);
        load_slice(right, keys, c);
        __syncthreads();
        add_scores(scores, left, right, min(queries.columns - c, TILE));
        __syncthreads();
    }
}

// outputs += weights values. It waits for everyone's weights.
template <typename T, int SLICES>
DEVICE void block_add_values(float (&outputs)[SLICES][TM][TN], const tile &weights, window<const T> values,
                             tile &spare) {
#pragma unroll
    for (int slice = 0; slice < SLICES; slice++) {
        if (slice * TILE >= values.columns) break;
        load_slice(spare, values, slice * TILE);
        __syncthreads();
        if (slice * TILE + my_column() < values.columns)
            add_values(outputs[slice], weights, spare, values.rows);
        __syncthreads();
    }
}

template <typename T, int SLICES>
DEVICE void store_row(window<T> to, const float (&outputs)[SLICES][TM][TN], int i, float factor) {
    if (my_row(i) >= to.rows) return;
#pragma unroll
    for (int n = 0; n < SLICES * TN; n++) {
        int c = n / TN * TILE + my_column() + n % TN;
        if (c < to.columns) to.first[my_row(i) * to.pitch + c] = outputs[n / TN][i][n % TN] * factor;
    }
}
