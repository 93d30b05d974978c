// What the rungs of topk share. The order is reversed for the largest, so every rung looks for the least
// entries.
#pragma once

#include "device/order/entries.cuh"
#include "topk.h"

template <typename K> struct selection {
    key_order<K> order;
    const K *x;
    uw_rows rows;
    K *y;
    int64_t *indices, k;
};

template <typename K> static selection<K> selection_of(const uw_job *job) {
    return {order_of<K>(job->dtype, job->options[LARGEST]),
            data<K>(job, X),
            uw_rows_of(&job->tensors[X]),
            data<K>(job, Y),
            data<int64_t>(job, INDICES),
            job->tensors[Y].shape[2]};
}

template <typename K>
DEVICE void copy_winner(const selection<K> &s, int64_t row, int64_t rank, int64_t position) {
    s.y[row * s.k + rank] = s.x[row * s.rows.pitch + position];
    s.indices[row * s.k + rank] = position;
}

template <typename K> DEVICE void write_winner(const selection<K> &s, int64_t row, int64_t rank, entry<K> e) {
    s.y[row * s.k + rank] = original_key(s.order, e, s.x + row * s.rows.pitch);
    s.indices[row * s.k + rank] = position_of(e);
}

// Leaves room for the steps that look past a row's end.
static inline const char *too_long_for_entries(const uw_job *job) {
    return job->tensors[X].shape[2] > UINT32_MAX - (1 << 20) ? "positions have 32 bits" : nullptr;
}
