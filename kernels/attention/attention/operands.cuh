// What the rungs other than wgmma are given, and which queries a block owns.
#pragma once

#include "attention.h"
#include "order.cuh"

DEVICE float larger(float a, float b) { return fmaxf(a, b); }
DEVICE float plus(float a, float b) { return a + b; }

template <typename T> struct operands {
    head_rows<T> o;
    float *lse; // or null
    head_rows<const T> q, k, v;
};

template <typename T> static operands<T> operands_of(const uw_job *job) {
    const uw_tensor *t = job->tensors;
    return {head_rows_of<T>(&t[O]), uw_has_elements(&t[LSE]) ? data<float>(job, LSE) : nullptr,
            head_rows_of<const T>(&t[Q]), head_rows_of<const T>(&t[K]), head_rows_of<const T>(&t[V])};
}

// One head of one sequence, with its tensors as plain matrices.
template <typename T> struct head_matrices {
    T *o;
    float *lse;
    const T *q, *k, *v;
};

template <typename T>
DEVICE head_matrices<T> matrices_of(const attention &a, const operands<T> &x, const sequence &s, int head) {
    return {row_of(x.o, s.batch, head, s.first_query), x.lse ? x.lse + lse_index(a, s, head, 0) : nullptr,
            row_of(x.q, s.batch, head, s.first_query), row_of(x.k, s.batch, head / a.group, s.first_key),
            row_of(x.v, s.batch, head / a.group, s.first_key)};
}

// `queries` may hang over the end of the sequence. `rows` of them exist, and a spare tile has none.
struct query_tile {
    sequence s;
    int head, rows;
    span queries;
};

static inline int64_t count_query_tiles(const attention &a, int rows) {
    return a.heads * tiles_per_head(a, QUERIES, rows);
}

// Tiles that read the same keys are neighbours, and so share them in L2. A sequence's last queries come
// first: under a causal mask they have the most to do, and must not be left to finish alone.
DEVICE query_tile query_tile_of(const attention &a, int rows, unsigned number) {
    head_tile tile = tile_of_block(a, QUERIES, rows, a.kv_heads, number / a.group, a.group);
    int head = tile.head * a.group + number % a.group;
    return {tile.of, head, min(tile.of.queries - tile.first, rows), {tile.first, tile.first + rows - 1}};
}
