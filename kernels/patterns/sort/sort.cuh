// What the rungs of sort share. A sort is one or more passes, each of which moves every key, and its value if
// it has one, from one array to another.
#pragma once

#include "device/order/entries.cuh"
#include "sort.h"

#define ALL_DENSE                                                                                            \
    { UW_DENSE, UW_DENSE, UW_DENSE, UW_DENSE }

template <typename K> struct records {
    K *keys;
    void *values; // in a pass's input, NULL stands for each key's position in its row
};

template <typename K> struct pass {
    key_order<K> order;
    records<K> from, to;
    int64_t length;  // of a row
    int value_bytes; // 0 for keys alone
    int number;
    const unsigned *only_if; // NULL, or a flag without which the one-sweep kernels do nothing
};

template <typename K> DEVICE bool is_called_off(const pass<K> &p) { return p.only_if && !*p.only_if; }

// The one-sweep rung on 4-byte integers alone, for a rung that may need it to fall back on.
void sort_by_sweeps(const uw_job *job, const unsigned *only_if);

static inline int64_t length_of(const uw_job *job) { return job->tensors[X].shape[2]; }
static inline int64_t rows_of(const uw_job *job) {
    return job->tensors[X].shape[0] * job->tensors[X].shape[1];
}
static inline int value_bytes_of(const uw_job *job) { return uw_dtype_size(job->tensors[Y_VALUES].dtype); }

static inline size_t bytes_of_array(const uw_job *job, size_t element_bytes) {
    return ceil_div(uw_count(&job->tensors[X]) * element_bytes, LINE_BYTES) * LINE_BYTES;
}

// The scratch starts with a spare copy of the records. A rung's tables follow it.
static inline size_t spare_bytes(const uw_job *job) {
    return bytes_of_array(job, uw_dtype_size(job->dtype)) + bytes_of_array(job, value_bytes_of(job));
}

static inline uint64_t *tables_of(const uw_job *job) {
    return (uint64_t *)((char *)job->scratch + spare_bytes(job));
}

// Passes go back and forth between the output and the spare copy, so that the last one ends in the output.
template <typename K> static pass<K> pass_of(const uw_job *job, int number, int passes) {
    auto after = [=](int pass) -> records<K> {
        if (pass < 0) return {data<K>(job, X), job->tensors[VALUES].data};
        if ((passes - pass) % 2) return {data<K>(job, Y), job->tensors[Y_VALUES].data};
        if (!value_bytes_of(job)) return {(K *)job->scratch, nullptr};
        return {(K *)job->scratch, (char *)job->scratch + bytes_of_array(job, sizeof(K))};
    };
    return {order_of<K>(job->dtype, job->options[DESCENDING]),
            after(number - 1),
            after(number),
            length_of(job),
            value_bytes_of(job),
            number};
}

template <typename K> DEVICE uint64_t value_at(const pass<K> &p, int64_t row, int64_t position) {
    return p.from.values ? load_value(p.from.values, p.value_bytes, row * p.length + position) : position;
}

template <typename K> DEVICE void move_record(const pass<K> &p, int64_t row, int64_t from, int64_t to) {
    p.to.keys[row * p.length + to] = p.from.keys[row * p.length + from];
    if (p.value_bytes) store_value(p.to.values, p.value_bytes, row * p.length + to, value_at(p, row, from));
}

template <typename K> DEVICE void write_record(const pass<K> &p, int64_t row, unsigned to, entry<K> e) {
    p.to.keys[row * p.length + to] = original_key(p.order, e, p.from.keys + row * p.length);
    if (p.value_bytes)
        store_value(p.to.values, p.value_bytes, row * p.length + to, value_at(p, row, position_of(e)));
}
