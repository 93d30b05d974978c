// What the rungs that have a format of their own share. They see only matrices that have been inspected, so
// their kernels check no index.
#pragma once

#include "csr.cuh"
#include "workshop.h"

constexpr int PLAIN_THREADS = 256;

// An `objection`. The margin leaves room for rounding up to whole tiles.
static inline const char *too_big_to_convert(const uw_job *job) {
    constexpr int64_t MOST = INT32_MAX - (1 << 20);
    csr a = csr_of(job);
    return a.rows + a.entries > MOST || a.column_count > MOST ? "its indices have 32 bits" : nullptr;
}

// Arrays that last as long as the prepared matrix, and as long as the conversion.
template <typename T> static T *keep(uw_workshop *w, int64_t count) {
    return (T *)uw_workshop_memory(w, w->kept, count * sizeof(T));
}

template <typename T> static T *borrow(uw_workshop *w, int64_t count) {
    return (T *)uw_workshop_memory(w, &w->borrowed, count * sizeof(T));
}

template <typename T> static T fetch(uw_workshop *w, const T *on_gpu) {
    T value = {};
    uw_workshop_copy(w, &value, on_gpu, sizeof value);
    return value;
}

// Launches at least `threads` threads, unless a step has failed.
template <typename... Parameters>
static void spread(uw_workshop *w, int64_t threads, void (*kernel)(Parameters...),
                   typename as_declared<Parameters>::type... arguments) {
    if (w->status != UW_OK || threads == 0) return;
    kernel<<<ceil_div(threads, PLAIN_THREADS), PLAIN_THREADS, 0, w->job->stream>>>(arguments...);
}

// A rung's `prepare`, from a function that returns the matrix in its format.
template <auto convert> static uw_status prepare_with(const uw_job *job, uw_prepared *prepared) {
    return uw_in_workshop(job, prepared, [](uw_workshop *w) {
        auto matrix = convert(w, csr_of(w->job));
        static_assert(sizeof matrix <= sizeof w->kept->facts);
        memcpy(w->kept->facts, &matrix, sizeof matrix);
    });
}

template <typename Format> static Format prepared_matrix(const uw_job *job) {
    Format matrix;
    memcpy(&matrix, job->prepared->facts, sizeof matrix);
    return matrix;
}

// Even a forced format must keep its memory linear in the matrix's.
static inline void limit_padding(uw_workshop *w, const csr &a, int64_t places) {
    constexpr int64_t MOST_GROWTH = 16, ALWAYS_ALLOWED = 1 << 18;
    if (places > MOST_GROWTH * (a.entries + a.rows) + ALWAYS_ALLOWED)
        uw_decline(w, "its rows are so uneven that nearly all would be padding");
}

// The i below `count` with starts[i] <= place < starts[i + 1]: the row of an entry, for one.
DEVICE int owner_of(index_array starts, int count, int64_t place) {
    int low = 0, high = count - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (index_at(starts, middle + 1) <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
